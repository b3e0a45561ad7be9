// Keeps the other columns of a row true whose audio went through a chain in memory, by the rules for lists.
#pragma once

#include "core/datasets/field_rewriter.h"
#include "core/engine/engine.h"

namespace sonoloom {

class RowRewriter {
public:
    // The clips of the call that made an output, by their keys. Each gives null for any other key.
    struct Clips {
        std::function<Json(const std::string&)> fieldsOf;
        std::function<std::shared_ptr<SampleSource>(const std::string&)> open; // Only where speech may have been cut.
    };

    // Throws UsageError.
    explicit RowRewriter(const ListOptions& options);

    // `result` has a time map. A field that holds `audioName` gets `outputName`. Throws Error.
    Json rewrite(const ClipResult& result, const Clips& clips, const std::string& audioName,
                 const std::string& outputName);

    // What a chain that takes partners makes of these fields if it draws none, which shows the form of its classes.
    Json withoutPartners(Json fields);

    // On what has been left out since the last call.
    std::vector<Diagnostic> takeNotes();

private:
    ListOptions m_options;
    ListReport m_report;
    FieldRewriter m_rewriter;
};

} // namespace sonoloom
