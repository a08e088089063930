"""A PyTorch model's state_dict loads unchanged, and both then train alike."""

import torch
from harness import Script, generator
from torch import nn


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2d(2, 6, (3, 2), stride=(1, 2), padding=1, groups=2)
        self.batch = nn.BatchNorm2d(6, momentum=0.3)
        self.up = nn.ConvTranspose2d(6, 4, 2, stride=2, output_padding=1)
        self.line = nn.Conv1d(4, 8, 3, dilation=2)
        self.back = nn.ConvTranspose1d(8, 8, 2)
        self.table = nn.Embedding(5, 8)
        self.norm = nn.LayerNorm(8)
        self.attend = nn.MultiheadAttention(8, 2, batch_first=True)
        self.rms = nn.RMSNorm(8, eps=1e-5)
        self.out = nn.Linear(8, 3)

    def forward(self, images, tokens):
        x = self.up(torch.tanh(self.batch(self.conv(images))))
        memory = self.back(self.line(x.flatten(2))).transpose(1, 2)
        words = self.norm(self.table(tokens))
        words = words + self.attend(words, words, words)[0]
        return self.out(self.rms(self.attend(words, memory, memory)[0]))


@generator("layers")
def layers(draw, _):
    draw.special = False
    torch.manual_seed(draw.integer(0, 1 << 30))
    model = Model().double()
    state = {name: value.clone() for name, value in model.state_dict().items()}
    images, tokens = draw.tensor([3, 2, 4, 5], ("f64",)), draw.indices([3, 6], 0, 4)
    sgd = torch.optim.SGD(model.parameters(), 0.1)
    for _ in range(3):
        sgd.zero_grad()
        model(images, tokens).square().mean().backward()
        sgd.step()
    expected = {"inference": model.eval()(images, tokens)}
    expected |= {name: value.double() for name, value in sorted(model.state_dict().items())}
    return Script("layers", {"entries": sorted(state)}, state, [images, tokens], expected)
