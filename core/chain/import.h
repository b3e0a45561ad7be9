// Reads the chains of audiomentations and torch-audiomentations. Nothing in a file is executed.
#pragma once

#include "core/chain/chain.h"
#include "core/chain/step_catalogue.h"

namespace sonoloom {

struct Imported {
    Chain chain;
    std::vector<std::string> notes; // What was not carried over exactly, each as "place: sentence."
};

// Of several chains it takes the first, or in Python the one that starts in `line`. Throws UsageError with the code
// BadChain, as loadChain() does.
Imported importChain(const Catalogue& catalogue, const std::filesystem::path& file, int line = 0);

// `origin` names the text in diagnostics, and its extension or else the text tells JSON, YAML and Python apart.
// Relative paths start from `folder`.
Imported importChainText(const Catalogue& catalogue, std::string_view text, std::string_view origin,
                         const std::filesystem::path& folder = {}, int line = 0);

struct ChainInCode {
    int line = 0;
    std::string name; // Of its variable, key or function; may be empty.
};

// The chains that Python source offers; none for other text. Throws as importChainText() does.
std::vector<ChainInCode> chainsInCode(std::string_view text, std::string_view origin);

// Whether the file is for importChain() and not for loadChain(). Never throws: for a file that is unreadable or
// broken, the extension decides, so that the error comes from the reader of that format.
bool isForeignChain(const std::filesystem::path& file);
bool isForeignChainText(std::string_view text, std::string_view origin);

} // namespace sonoloom
