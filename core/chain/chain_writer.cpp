// Writes a chain file with a line for each step, so that people can read it and diffs stay small.
#include "core/base/atomic_file.h"
#include "core/base/error.h"
#include "core/base/text.h"
#include "core/chain/chain_file.h"
#include "core/chain/literal_json.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace sonoloom {
namespace {

std::string formatLiteral(const Literal& value) {
    try {
        return toJson(value).dump();
    } catch (const nlohmann::json::type_error&) {
        throw UsageError(fmt::format("The chain cannot be saved: \"{}\" is not UTF-8, which JSON needs.",
                                     printable(std::get<std::string>(value))));
    }
}

std::string formatList(const std::vector<Literal>& values) {
    std::vector<std::string> entries;
    entries.reserve(values.size());
    for (const Literal& value : values)
        entries.push_back(formatLiteral(value));
    return fmt::format("[{}]", fmt::join(entries, ", "));
}

class ChainWriter {
public:
    ChainWriter(const Chain& chain, const std::filesystem::path& folder) : m_chain(chain), m_folder(folder) {}

    std::string document() const {
        std::vector<std::string> entries{fmt::format("\"sonoloom\": {}", chainFormatVersion)};
        if (!m_chain.name.empty())
            entries.push_back("\"name\": " + formatLiteral(m_chain.name));
        if (!m_chain.description.empty())
            entries.push_back("\"description\": " + formatLiteral(m_chain.description));
        addContents(m_chain.root, 1, entries);
        if (m_chain.features)
            entries.push_back("\"features\": " + formatStep(*m_chain.features, 1));
        return fmt::format("{{\n  {}\n}}\n", fmt::join(entries, ",\n  "));
    }

private:
    std::string formatStep(const Step& step, int depth) const {
        std::vector<std::string> entries{fmt::format("\"type\": \"{}\"", step.schema->type),
                                         "\"id\": " + formatLiteral(step.id),
                                         "\"enabled\": " + formatLiteral(step.enabled)};
        addContents(step, depth, entries);
        return fmt::format("{{{}}}", fmt::join(entries, ", "));
    }

    void addContents(const Step& step, int depth, std::vector<std::string>& entries) const {
        const Schema& schema = *step.schema;
        entries.push_back("\"p\": " + formatLiteral(step.p));
        for (std::size_t index = 0; index < step.settings.size(); ++index) {
            const Parameter& parameter = *schema.parameters[index];
            entries.push_back(
                fmt::format("\"{}\": {}", parameter.name, formatSetting(parameter, step.settings[index])));
        }
        const std::string indent(2 * std::size_t(depth), ' ');
        std::vector<Literal> weights;
        std::string children;
        for (const Step& child : step.children) {
            weights.emplace_back(child.weight);
            children += fmt::format("{}\n{}  {}", children.empty() ? "" : ",", indent, formatStep(child, depth + 1));
        }
        if (schema.weighsChildren)
            entries.push_back("\"weights\": " + formatList(weights));
        if (schema.holds == Schema::Holds::Steps)
            entries.push_back(
                fmt::format("\"{}\": [{}]", schema.childrenKey, children.empty() ? "" : children + "\n" + indent));
        else if (schema.holds == Schema::Holds::OneStep)
            entries.push_back(fmt::format("\"{}\":{}", schema.childrenKey, children.empty() ? " null" : children));
    }

    std::string formatSetting(const Parameter& parameter, Setting setting) const {
        if (parameter.kind == Parameter::Kind::Paths)
            for (Literal& path : setting.values)
                path = rebased(std::get<std::string>(path));
        if (parameter.kind == Parameter::Kind::Bounds) {
            const auto formatEnd = [](const Literal& end, double open) {
                return end == Literal(open) ? "null" : formatLiteral(end);
            };
            return fmt::format("[{}, {}]", formatEnd(setting.values.front(), parameter.limits.low),
                               formatEnd(setting.values.back(), parameter.limits.high));
        }
        if (setting.form == Setting::Form::Choice || setting.form == Setting::Form::Each)
            return fmt::format("{{\"{}\": {}}}", setting.form == Setting::Form::Each ? "each" : "choice",
                               formatList(setting.values));
        return setting.values.size() == 1 ? formatLiteral(setting.values[0]) : formatList(setting.values);
    }

    // A relative path, rewritten to start from the new folder. Links in the two folders are resolved, because ".."
    // follows the real tree. Links within the path itself stay as the user wrote them.
    std::string rebased(const std::string& written) const {
        const bool isAbsolute = written.starts_with('/') || written.starts_with("demo:") || written == inputPath ||
                                written == "~" || written.starts_with("~/") || written.starts_with("~\\");
        if (isAbsolute || m_folder == m_chain.folder)
            return written;
        const auto real = [](const std::filesystem::path& folder) {
            std::error_code unreadable;
            const std::filesystem::path absolute = std::filesystem::absolute(folder.empty() ? "." : folder);
            const std::filesystem::path resolved = std::filesystem::weakly_canonical(absolute, unreadable);
            return unreadable ? absolute : resolved;
        };
        Chain origin;
        origin.folder = real(m_chain.folder);
        std::string relative = resolvePath(origin, written).lexically_relative(real(m_folder)).string();
        return relative.starts_with('~') || relative.starts_with("demo:") || relative == inputPath ? "./" + relative
                                                                                                   : relative;
    }

    const Chain& m_chain;
    const std::filesystem::path& m_folder;
};

} // namespace

std::string chainToJson(const Chain& chain, const std::filesystem::path& folder) {
    return ChainWriter(chain, folder).document();
}

void saveChain(const Chain& chain, const std::filesystem::path& file) {
    writeWholeFile(file, chainToJson(chain, std::filesystem::absolute(file).parent_path()));
}

} // namespace sonoloom
