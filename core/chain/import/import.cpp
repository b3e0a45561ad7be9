// Tells JSON, YAML and Python apart, and hands the text to the importer.
#include "core/chain/import.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/chain/chain_rules.h"
#include "core/chain/chain_text.h"
#include "core/chain/import/document.h"
#include "core/chain/import/importer.h"
#include "core/chain/import/python.h"

namespace sonoloom {
namespace foreign {
namespace {

bool hasYamlName(const std::filesystem::path& file) {
    const std::string extension = lowerCase(file.extension().string());
    return extension == ".yml" || extension == ".yaml";
}

bool looksLikeJson(std::string_view text) {
    return text.find_first_of("{[/") == text.find_first_not_of(" \t\r\n");
}

std::string withoutJsonComments(std::string_view text) {
    std::string kept;
    char quote = 0;
    while (!text.empty()) {
        if (quote == 0 && (text.starts_with("//") || text.starts_with("/*"))) {
            const std::string_view closer = text[1] == '/' ? "\n" : "*/";
            const std::size_t end = text.find(closer, 2);
            text.remove_prefix(end == text.npos ? text.size() : end + closer.size());
            kept += '\n';
            continue;
        }
        const std::string_view next = text.substr(0, text[0] == '\\' ? 2 : 1);
        if (next[0] == quote || next == "\n")
            quote = 0;
        else if (quote == 0 && (next == "\"" || next == "'"))
            quote = next[0];
        kept += next;
        text.remove_prefix(next.size());
    }
    return kept;
}

// JSON is nearly YAML, but its own reader takes comments and tabs, and gives better errors.
Json parseEither(std::string_view text, std::string_view origin) {
    const bool namedJson = lowerCase(origin).ends_with(".json");
    return namedJson || (looksLikeJson(text) && !hasYamlName(origin)) ? parseChainJson(text, origin)
                                                                      : parseChainYaml(text, origin);
}

bool hasPythonName(const std::filesystem::path& file) {
    return lowerCase(file.extension().string()) == ".py";
}

bool holdsForeignData(std::string_view text, std::string_view origin) {
    const Json document = parseEither(text, origin);
    return !document.contains("sonoloom") && (!chainsInDocument(document).empty() || hasYamlName(origin));
}

// Where the name does not tell, text is Python if it calls a step outside comments and is no chain as data.
bool isPython(std::string_view text, std::string_view origin) {
    if (hasPythonName(origin) || hasYamlName(origin) || lowerCase(origin).ends_with(".json"))
        return hasPythonName(origin);
    if (!python_source::mentionsSteps(looksLikeJson(text) ? withoutJsonComments(text) : std::string(text)))
        return false;
    try {
        return !holdsForeignData(text, origin);
    } catch (const Error&) {
        return true;
    }
}

} // namespace
} // namespace foreign

Imported importChainText(const Catalogue& catalogue, std::string_view text, std::string_view origin,
                         const std::filesystem::path& folder, int line) {
    if (foreign::isPython(text, origin))
        return foreign::importPython(catalogue, text, origin, folder, line);
    if (line != 0)
        ChainPlace{origin}.fail("only in Python can a chain be chosen by its line");
    return foreign::importDocument(catalogue, foreign::parseEither(text, origin), origin, folder);
}

Imported importChain(const Catalogue& catalogue, const std::filesystem::path& file, int line) {
    return importChainText(catalogue, readChainText(file), file.string(), folderOfChainFile(file), line);
}

std::vector<ChainInCode> chainsInCode(std::string_view text, std::string_view origin) {
    std::vector<ChainInCode> chains;
    if (foreign::isPython(text, origin))
        for (const python_source::FoundChain& found : python_source::findChains(text, origin))
            if (found.isOffered)
                chains.push_back({found.line, found.name});
    return chains;
}

bool isForeignChainText(std::string_view text, std::string_view origin) {
    try {
        return foreign::isPython(text, origin) || foreign::holdsForeignData(text, origin);
    } catch (const Error&) {
        return foreign::hasYamlName(origin);
    }
}

bool isForeignChain(const std::filesystem::path& file) {
    try {
        return isForeignChainText(readChainText(file), file.string());
    } catch (const Error&) {
        return foreign::hasYamlName(file);
    }
}

} // namespace sonoloom
