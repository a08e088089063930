#pragma once

#include <string>
#include <string_view>

namespace samples {

/// Any bytes as text for an XML element or attribute. What XML cannot hold becomes U+FFFD.
std::string xml_text(std::string_view bytes);

}  // namespace samples
