// Finds the steps in another library's JSON or YAML, and brings each to the importer as a Call.
#pragma once

#include "core/chain/import/call.h"

#include <string>
#include <string_view>
#include <vector>

namespace sonoloom::foreign {

struct FoundNode {
    const Json* json = nullptr;
    std::string place;
};

// The steps and lists of steps that are part of no other, in the order of the file.
std::vector<FoundNode> chainsInDocument(const Json& document);

// Whether it names a class of either library.
bool isStep(const Json& json);

// The list within Hydra's form of a tuple. Any other value is returned as it is.
const Json& withoutTuple(const Json& value);

std::string placeOfEntry(const Json& parent, std::string_view place, std::string_view key);

// Reads the values and steps of one file, following Hydra's references within it.
class Document {
public:
    Document(const Json& root, Report& report) : m_root(root), m_report(report) {}

    // Replaces ${a.b} references with their values. One that names nothing stays.
    Json resolved(Json value, const std::string& place);

    Call callOf(Json step, const std::string& place);

private:
    const Json* lookUp(std::string_view path) const;

    const Json& m_root;
    Report& m_report;
    std::size_t m_copiedBytes = 0;
};

} // namespace sonoloom::foreign
