// What the doctor shows of the Codec step.
#pragma once

#include <string>
#include <vector>

namespace sonoloom::codec {

// A line that names the codecs that work here, and one for each whose library is missing.
std::vector<std::string> describeLibraries();

} // namespace sonoloom::codec
