// Moves the supervisions of a lhotse cut, and their alignments, to where they are heard in its outputs.
#pragma once

#include "core/datasets/field_rewriter.h"
#include "core/time/span_index.h"

#include <nlohmann/json.hpp>

namespace sonoloom {

// They are indexed, so that a segment of a long cut pays only for its own. Methods throw Json::exception for a
// supervision that is not as lhotse writes them.
class CutSupervisions {
public:
    // `excerpt` is the cut's.
    CutSupervisions(Json supervisions, const Excerpt& excerpt);

    // A supervision that is not heard whole and in order gets the words that its alignment says are heard, or else no
    // text. `formerChannel` and `channel` are those of the cut and of the output.
    Json movedTo(const ListedOutput& output, const Json& formerChannel, const Json& channel, FieldRewriter& fields,
                 ListReport& report) const;

private:
    // Items of one kind, such as words. Each is a list of symbol, start, duration and score, or an object.
    struct Alignment {
        std::string kind;
        Json items;
        std::vector<Span> spans;
        SpanIndex index;
    };
    struct Supervision {
        Json entry; // With null for its alignments.
        Span span;
        std::vector<Alignment> alignments;
    };

    static Json movedItems(const Alignment& alignment, const ListedOutput& output, Span place);

    // All spans count from the start of the file as it is read, so after any padding.
    std::vector<Supervision> m_supervisions;
    SpanIndex m_index;
    Span m_cut;
};

// The supervisions of all the output's clips, in the order heard. `own` are those of the clip itself, already moved, or
// null if it is no cut. A clip that is no cut gets one for each place in which it is heard.
Json supervisionsOfClips(const ListedOutput& output, const Json& own, FieldRewriter& fields, ListReport& report);

} // namespace sonoloom
