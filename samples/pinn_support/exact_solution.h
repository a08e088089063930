// The solution of Burgers' equation from u(x, 0) = -sin(pi x), on a grid.
#pragma once

#include <weft/weft.h>

#include <cmath>
#include <cstdlib>
#include <numbers>

namespace burgers {

constexpr double kPi = std::numbers::pi;
constexpr double kViscosity = 0.01 / kPi;

/// Cole and Hopf's transform turns the equation into that of heat. This makes u a mean of the
/// initial values around x, under a Gaussian times exp(-cos(pi y) / (2 pi viscosity)).
inline double exact_solution(double x, double t) {
  // The second factor spans e^100, which the Gaussian outweighs well before z = 12. On so smooth an
  // integrand, evenly spaced points are exact to rounding.
  constexpr int kPoints = 120;
  constexpr double kSpacing = 0.1;
  double sum = 0;
  double total_weight = 0;
  for (int point = -kPoints; point <= kPoints; ++point) {
    const double z = point * kSpacing;
    const double y = x - std::sqrt(4 * kViscosity * t) * z;
    const double weight = std::exp(-z * z - std::cos(kPi * y) / (2 * kPi * kViscosity));
    sum -= weight * std::sin(kPi * y);
    total_weight += weight;
  }
  return sum / total_weight;
}

/// Points over [-1, 1] x [0, 1], close enough to resolve the shock. Each tensor is a column, in
/// which x runs fastest.
struct Grid {
  static constexpr int kPlaces = 801;
  static constexpr int kTimes = 101;

  Grid() {
    for (int index = 0; index < kTimes * kPlaces; ++index) {
      const auto [row, column] = std::div(index, kPlaces);
      const double place = 2.0 * column / (kPlaces - 1) - 1;
      const double time = 1.0 * row / (kTimes - 1);
      x.data<float>()[index] = static_cast<float>(place);
      t.data<float>()[index] = static_cast<float>(time);
      exact.data<float>()[index] = static_cast<float>(exact_solution(place, time));
    }
  }

  weft::Tensor x = weft::Tensor::zeros({kTimes * kPlaces, 1});
  weft::Tensor t = x.clone();
  weft::Tensor exact = x.clone();
};

}  // namespace burgers
