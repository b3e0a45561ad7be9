// WebVTT captions: a header, then blocks between blank lines. A block is a NOTE, a STYLE, a REGION or a cue. A cue has
// perhaps an id, then its times and settings, then its text, in which a time such as <00:01.500> may stand.
#include "core/datasets/cue_times.h"
#include "core/datasets/label_file.h"
#include "core/datasets/timed_text.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>
#include <unordered_set>
#include <utility>

namespace sonoloom {
namespace {

// A cue's type has its settings, its id and the blocks before it, with a newline after each of the first two. Each
// time in its text is a member, with the text that follows it.
class WebVttReader {
public:
    explicit WebVttReader(const std::filesystem::path& file) : m_reader(file) { advance(); }

    LabelFile read() {
        skipBlankLines();
        if (firstWord() != "WEBVTT")
            m_reader.fail("a WebVTT file starts with the word WEBVTT");
        for (; isInBlock(); advance())
            if (m_line.starts_with("X-TIMESTAMP-MAP"))
                warn("its X-TIMESTAMP-MAP was left out, as it belongs to the old stream");
            else
                m_file.header += m_line + '\n';
        for (skipBlankLines(); !m_atEnd; skipBlankLines()) {
            const std::string_view word = firstWord();
            if (isInBlock() && (word == "NOTE" || word == "STYLE" || word == "REGION"))
                readOtherBlock();
            else
                readCue();
        }
        m_file.footer = std::move(m_blocks);
        return std::move(m_file);
    }

private:
    void advance() { m_atEnd = !m_reader.next(m_line); }
    bool isBlank() const { return m_atEnd || trimmed(m_line).empty(); }
    bool hasArrow() const { return m_line.find(cueArrow) != std::string::npos; }
    bool isInBlock() const { return !isBlank() && !hasArrow(); }

    std::string_view firstWord() const {
        std::string_view line = m_atEnd ? std::string_view() : m_line;
        return takeWord(line);
    }

    void skipBlankLines() {
        while (!m_atEnd && isBlank())
            advance();
    }

    void warn(const std::string& text) {
        if (std::ranges::count(m_file.warnings, text) == 0)
            m_file.warnings.push_back(text);
    }

    void readOtherBlock() {
        const bool isNote = firstWord() == "NOTE";
        std::string block = "\n";
        bool holdsTimes = false;
        for (; isInBlock(); advance()) {
            block += m_line + '\n';
            holdsTimes = holdsTimes || (isNote && showsTime(m_line));
        }
        if (holdsTimes)
            warn("a NOTE that holds a time was left out");
        else
            (m_file.tracks[0].labels.empty() ? m_file.header : m_blocks) += block;
    }

    void readCue() {
        std::string id;
        if (!hasArrow()) {
            id = m_line;
            advance();
        }
        std::string_view rest = m_atEnd ? std::string_view() : m_line;
        if (m_file.tracks[0].labels.empty())
            m_file.shortForm = omitsHours(rest);
        Label cue{.span = takeCueTimes(rest, m_reader), .isTranscript = true};
        cue.type = fmt::format("{}\n{}\n{}", rest, id, std::exchange(m_blocks, {}));
        // Only an empty line ends a cue. YouTube's have lines of one space.
        std::string spaces;
        for (advance(); !m_atEnd && !m_line.empty() && !hasArrow(); advance()) {
            if (!isBlank())
                addText(std::exchange(spaces, {}) + m_line + '\n', cue);
            else
                spaces += m_line + '\n';
        }
        m_file.tracks[0].labels.push_back(std::move(cue));
    }

    void addText(std::string_view text, Label& cue) const {
        for (bool isFirst = true; std::string_view part : partsBetween('<', text)) {
            const bool isTag = !std::exchange(isFirst, false);
            const std::size_t closing = part.find('>');
            const bool isTime = isTag && closing != std::string_view::npos && isWholeNumber(part.substr(0, 1));
            if (isTime) {
                const auto seconds = parseCueTime(part.substr(0, closing));
                if (!seconds)
                    m_reader.fail("a tag that starts with a digit should be a time, such as <00:01.500>");
                cue.members.push_back({.span = {*seconds, *seconds}});
                part.remove_prefix(closing + 1);
            }
            (cue.members.empty() ? cue : cue.members.back()).text.append(isTag && !isTime ? "<" : "").append(part);
        }
    }

    LineReader m_reader;
    std::string m_line;
    bool m_atEnd = false;
    LabelFile m_file{.tracks = {{}}};
    std::string m_blocks; // Since the last cue.
};

std::string writeWebVtt(const LabelFile& labels, const LabelTarget& /*target*/) {
    const CueTimeStyle style{.omitsHours = labels.shortForm};
    std::string text = labels.header;
    std::unordered_set<std::string> ids;
    std::unordered_map<std::string_view, int> repeats;
    for (const LabelTrack& track : labels.tracks)
        for (const Label& cue : track.labels) {
            const std::vector<std::string_view> fields = partsBetween('\n', cue.type);
            const std::string_view settings = fields[0];
            text += cue.type.substr(settings.size() + fields[1].size() + 2) + '\n';
            // No two cues may have one id, so a repeat gets a number.
            if (std::string id(fields[1]); !id.empty()) {
                while (!ids.insert(id).second)
                    id = fmt::format("{}-{}", fields[1], ++repeats[fields[1]] + 1);
                text += id + '\n';
            }
            text += fmt::format("{}{}{}\n{}", style.format(cue.span), settings.empty() ? "" : " ", settings, cue.text);
            for (const Label& member : cue.members)
                text += fmt::format("<{}>{}", style.format(member.span.begin), member.text);
        }
    return text + labels.footer;
}

} // namespace

const LabelLayout webVttLayout{
    .recognise = [](LabelProbe& probe) { return probe.firstWord() == "WEBVTT" || probe.extension() == ".vtt"; },
    .read = [](LabelLines& lines) { return WebVttReader(lines.file()).read(); },
    .write = writeWebVtt,
    .extension = ".vtt",
    .suffixes = ".vtt"};

} // namespace sonoloom
