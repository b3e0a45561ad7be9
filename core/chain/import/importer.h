// Turns another library's calls into a chain, filling each step from its schema.
#pragma once

#include "core/base/json_text.h"
#include "core/chain/import.h"

namespace sonoloom::foreign {

// Both are importChainText() for one kind of text.
Imported importDocument(const Catalogue& catalogue, const Json& document, std::string_view origin,
                        const std::filesystem::path& folder);
Imported importPython(const Catalogue& catalogue, std::string_view source, std::string_view origin,
                      const std::filesystem::path& folder, int line);

} // namespace sonoloom::foreign
