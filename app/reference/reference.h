// The files that are generated from the transforms' schemas.
#pragma once

#include "core/base/json_text.h"
#include "core/chain/schema.h"

#include <string>

namespace sonoloom::reference {

// From the top of the source tree.
inline constexpr std::string_view examplesFile = "app/reference/examples.json";

// Both take what that file holds, and throw Error if a transform lacks its example.
std::string transformsPage(const Json& examples);
std::string exampleOf(const Schema& schema, const Json& examples);

std::string chainJsonSchema();

} // namespace sonoloom::reference
