#include "core/chain/import/python_values.h"

#include "core/base/text.h"
#include "core/chain/chain_rules.h"
#include "core/chain/import/python.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <numbers>
#include <utility>

namespace sonoloom::python_source {
namespace {

using foreign::Library;
using foreign::libraryOfModule;

constexpr std::size_t mostOpenExpressions = 128;
constexpr std::size_t mostValueBytes = 16 * mebibyte;
constexpr std::size_t bytesOfValue = 64;
constexpr std::size_t mostNamedItems = 200;
constexpr const char* dictionaryKey = "_dict_";

// Code without its imports is torch-audiomentations' if it has a class or an argument that only that library has.
Library likelyLibrary(const Tokens& tokens) {
    for (std::size_t index = 0; index < tokens.size(); ++index) {
        const Token& token = tokens[index];
        const bool isClass = tokens[index + 1].text == "(" && token.kind == Token::Kind::Name &&
                             hasClass(Library::TorchAudiomentations, token.text) &&
                             !hasClass(Library::Audiomentations, token.text);
        const bool inStep = hasClass(Library::TorchAudiomentations, tokens[token.bracket - 1].text);
        if (isClass || (inStep && (token.isOneOf({"p_mode", "output_type", "sample_rate", "background_paths",
                                                  "ir_paths", "min_transpose_semitones", "min_center_frequency"}) ||
                                   token.text.substr(1).starts_with("per_"))))
            return Library::TorchAudiomentations;
    }
    return Library::Audiomentations;
}

std::string joinedPath(const Json& folder, const Json& name) {
    return (std::filesystem::path(folder.get<std::string>()) / name.get<std::string>()).string();
}

std::optional<Json> combined(Json left, std::string_view sign, const Json& right) {
    if (left.is_string() && right.is_string() && sign == "+") {
        left.get_ref<std::string&>() += right.get_ref<const std::string&>();
        return left;
    }
    if (left.is_string() && right.is_string() && sign == "/")
        return Json(joinedPath(left, right));
    if (left.is_array() && right.is_array() && sign == "+") {
        left.insert(left.end(), right.begin(), right.end());
        return left;
    }
    if (!left.is_number() || !right.is_number())
        return std::nullopt;
    const auto a = left.get<double>();
    const auto b = right.get<double>();
    const double result = sign == "+"    ? a + b
                          : sign == "-"  ? a - b
                          : sign == "*"  ? a * b
                          : sign == "/"  ? a / b
                          : sign == "//" ? std::floor(a / b)
                                         : std::pow(a, b);
    return std::isfinite(result) ? std::optional<Json>(result) : std::nullopt;
}

std::optional<Json> elementOf(const Json& whole, const Json& key) {
    if (whole.contains(dictionaryKey) && key.is_string() && whole[dictionaryKey].contains(key))
        return whole[dictionaryKey][key.get<std::string>()];
    // An expression in a list may stand for several elements.
    const bool isPlain = whole.is_array() && std::none_of(whole.begin(), whole.end(), isExpression);
    if (isPlain && key.is_number() && key >= 0 && key < whole.size())
        return whole[key.get<std::size_t>()];
    return std::nullopt;
}

} // namespace

Values::Values(const Tokens& tokens, const Names& names, std::string_view origin)
    : m_tokens(tokens), m_names(names), m_origin(origin), m_assumed(likelyLibrary(tokens)) {}

std::string Values::classNamed(const std::string& name, std::size_t at) const {
    const std::optional<std::string> full = m_names.fullName(name, at);
    const std::string className = full.value_or(name).substr(full.value_or(name).rfind('.') + 1);
    if (className.empty() || className[0] < 'A' || className[0] > 'Z')
        return {};
    Library library = libraryOfModule(full.value_or(name));
    if (!full && library == Library::Other) {
        std::vector<Library> sources;
        for (const std::string& module : m_names.starImports())
            if (name == className && sources.size() < mostNamedItems)
                sources.push_back(libraryOfModule(module));
        sources.insert(sources.end(), {m_assumed, Library::Audiomentations});
        const auto found = std::ranges::find_if(sources, [&](Library each) { return hasClass(each, className); });
        library = found != sources.end() ? *found : Library::Other;
    }
    if (library == Library::Other)
        return {};
    return (library == Library::Audiomentations ? "audiomentations." : "torch_audiomentations.") + className;
}

std::vector<std::size_t> Values::takeSteps() {
    m_open.clear(); // A failure leaves them open.
    return std::exchange(m_steps, {});
}

Json Values::of(TokenRange range) {
    if (m_open.size() == mostOpenExpressions)
        fail(range.begin, fmt::format("values are nested more than {} deep", mostOpenExpressions));
    count(bytesOfValue, range.begin);
    m_open.push_back(range.begin);
    TokenRange rest = range;
    Value value = sum(rest);
    m_open.pop_back();
    if (value && rest.begin == range.end && !isExpression(*value))
        return std::move(*value);
    const Token& next = m_tokens[rest.begin];
    if (value && rest.begin < range.end && next.kind != Token::Kind::Symbol && !next.isKeyword())
        fail(rest.begin, fmt::format("a comma is missing before {}", inQuotes(next.text)));
    return expression(range);
}

Json Values::expression(TokenRange range) const {
    return {{sourceKey, m_tokens.excerpt(range)}, {lineKey, m_tokens[range.begin].line}};
}

Values::Value Values::sum(TokenRange& rest) {
    Value value = product(rest);
    while (value && rest.begin < rest.end && m_tokens[rest.begin].isOneOf({"+", "-"})) {
        const std::string_view sign = m_tokens[rest.begin++].text;
        const Value right = product(rest);
        value = right ? combined(std::move(*value), sign, *right) : std::nullopt;
    }
    return value;
}

Values::Value Values::product(TokenRange& rest) {
    Value value = signedPower(rest);
    while (value && rest.begin < rest.end && m_tokens[rest.begin].isOneOf({"*", "/", "//"})) {
        count(value->is_string() ? value->get_ref<const std::string&>().size() : 0, rest.begin);
        const std::string_view sign = m_tokens[rest.begin++].text;
        const Value right = signedPower(rest);
        value = right ? combined(std::move(*value), sign, *right) : std::nullopt;
    }
    return value;
}

Values::Value Values::signedPower(TokenRange& rest) {
    const auto readSign = [&]() -> std::optional<double> {
        if (rest.begin < rest.end && m_tokens[rest.begin].isOneOf({"+", "-"}))
            return m_tokens[rest.begin++].text == "-" ? -1 : 1;
        return std::nullopt;
    };
    // As a sum, so that "-0" is 0.
    const auto withSign = [](std::optional<double> sign, Value value) {
        return sign && value ? combined(0.0, *sign < 0 ? "-" : "+", *value) : std::move(value);
    };
    const std::optional<double> sign = readSign();
    Value value = atom(rest);
    while (value && rest.begin < rest.end && m_tokens[rest.begin].text == "[" &&
           m_tokens[rest.begin].closer != noToken) {
        value = elementOf(*value, of({rest.begin + 1, m_tokens[rest.begin].closer}));
        rest.begin = m_tokens.after(rest.begin);
    }
    if (value && rest.begin < rest.end && m_tokens[rest.begin].text == "**") {
        ++rest.begin;
        const std::optional<double> exponentSign = readSign();
        const Value exponent = withSign(exponentSign, atom(rest));
        value = exponent ? combined(std::move(*value), "**", *exponent) : std::nullopt;
    }
    return withSign(sign, std::move(value));
}

Values::Value Values::atom(TokenRange& rest) {
    if (rest.begin >= rest.end)
        return std::nullopt;
    const std::size_t at = rest.begin;
    const Token& token = m_tokens[at];
    count(token.text.size(), at);
    if (token.kind == Token::Kind::String)
        return strings(rest);
    if (token.kind == Token::Kind::Name)
        return named(rest);
    rest.begin = m_tokens.after(at);
    if (token.kind == Token::Kind::Number) {
        const std::optional<double> number = numberOf(token);
        return number ? Value(*number) : std::nullopt;
    }
    if (token.closer == noToken || m_tokens.find({at + 1, token.closer}, {"for"}) != token.closer)
        return std::nullopt;
    if (token.text == "{")
        return dictionary(at);
    const bool isTuple = at + 1 == token.closer || m_tokens.find({at + 1, token.closer}, {","}) != token.closer;
    return token.text == "[" || isTuple ? list(at) : of({at + 1, token.closer});
}

Values::Value Values::strings(TokenRange& rest) {
    std::string text;
    for (; rest.begin < rest.end && m_tokens[rest.begin].kind == Token::Kind::String; ++rest.begin) {
        const Token& token = m_tokens[rest.begin];
        count(token.text.size(), rest.begin);
        const Value part = isFormatString(token) ? formatted(stringOf(token), rest.begin) : Value(stringOf(token));
        if (!part)
            return std::nullopt;
        text += part->get_ref<const std::string&>();
    }
    return Json(text);
}

// Only fields that name a string are filled in.
Values::Value Values::formatted(std::string_view pattern, std::size_t at) {
    std::string text;
    for (std::size_t open = pattern.find('{'); open != std::string_view::npos; open = pattern.find('{')) {
        const std::size_t close = pattern.find('}');
        if (close == std::string_view::npos || close < open)
            return std::nullopt;
        const Value field = variable(std::string(pattern.substr(open + 1, close - open - 1)), at);
        if (!field || !field->is_string())
            return std::nullopt;
        text.append(pattern.substr(0, open)).append(field->get_ref<const std::string&>());
        pattern.remove_prefix(close + 1);
    }
    return pattern.find('}') == std::string_view::npos ? Value(text.append(pattern)) : std::nullopt;
}

Values::Value Values::variable(const std::string& name, std::size_t at) {
    const std::optional<TokenRange> range = m_names.valueOf(name, at);
    if (!range || std::ranges::count(m_open, range->begin) > 0)
        return std::nullopt;
    return of(*range);
}

Values::Value Values::named(TokenRange& rest) {
    const std::size_t at = rest.begin;
    const std::string name = m_tokens.dottedName(rest.begin);
    count(name.size(), at);
    if (name.empty())
        return std::nullopt;
    if (name == "True" || name == "False" || name == "None")
        return name == "None" ? Json() : Json(name == "True");
    const std::string full = m_names.fullName(name, at).value_or(name);
    if (rest.begin >= rest.end || m_tokens[rest.begin].text != "(")
        return full == "math.pi" || full == "numpy.pi" || full == "np.pi" ? Value(std::numbers::pi)
                                                                          : variable(name, at);

    const std::size_t bracket = rest.begin;
    rest.begin = m_tokens.after(bracket);
    const std::string className = classNamed(name, at);
    if (className.empty())
        return m_tokens[bracket].closer != noToken ? function(full, bracket) : std::nullopt;
    if (m_tokens[bracket].closer == noToken)
        fail(at, fmt::format("the brackets of {} do not close", inQuotes(name)));
    m_steps.push_back(at);
    Json step = call(bracket);
    step["_target_"] = className;
    step[lineKey] = m_tokens[at].line;
    // These methods of a PyTorch module give the module back.
    while (rest.begin + 2 < rest.end && m_tokens[rest.begin].text == "." &&
           m_tokens[rest.begin + 1].isOneOf({"to", "cuda", "cpu", "train"}))
        rest.begin = m_tokens.after(rest.begin + 2);
    return step;
}

// The few functions that only spell a value in another way.
Values::Value Values::function(const std::string& name, std::size_t bracket) {
    const Token called{.text = name};
    const bool joins = called.isOneOf({"pathlib.Path", "Path", "os.path.join", "os.path.expanduser", "str"});
    const bool lists = called.isOneOf({"list", "tuple", "numpy.array", "np.array"});
    if (!joins && !lists && !called.isOneOf({"dict", "int", "float"}))
        return std::nullopt;
    Json arguments = call(bracket);
    const Json positional = arguments.value("_args_", Json::array());
    arguments.erase("_args_");
    arguments.erase(linesKey);
    if (name == "dict")
        return positional.empty() ? Value(Json{{dictionaryKey, arguments}}) : std::nullopt;
    if (positional.empty() || !arguments.empty())
        return std::nullopt;
    if (joins) {
        Value path = Json("");
        for (std::size_t index = 0; path && index < positional.size(); ++index) {
            count(path->get_ref<const std::string&>().size(), bracket);
            path = combined(std::move(*path), "/", positional[index]);
        }
        return path;
    }
    const Json& only = positional.front();
    if (positional.size() > 1 || !(lists ? only.is_array() : only.is_number()))
        return std::nullopt;
    return name == "int" ? Json(std::trunc(only.get<double>())) : only;
}

Values::Value Values::dictionary(std::size_t bracket) {
    Json entries = Json::object();
    for (const TokenRange item : itemsIn(bracket)) {
        const std::size_t colon = m_tokens.find(item, {":"});
        const Json key = colon != item.end ? of({item.begin, colon}) : Json();
        if (!key.is_string() || entries.size() == mostNamedItems)
            return std::nullopt;
        entries[key.get<std::string>()] = of({colon + 1, item.end});
    }
    return Json{{dictionaryKey, std::move(entries)}};
}

Json Values::list(std::size_t bracket) {
    Json elements = Json::array();
    for (const TokenRange item : itemsIn(bracket)) {
        const bool isUnpacked = m_tokens[item.begin].text == "*";
        Json value = of({item.begin + (isUnpacked ? 1 : 0), item.end});
        if (isUnpacked && value.is_array())
            elements.insert(elements.end(), value.begin(), value.end());
        else
            elements.push_back(isUnpacked ? expression(item) : std::move(value));
    }
    return elements;
}

Json Values::call(std::size_t bracket) {
    Json arguments{{linesKey, Json::object()}};
    const auto add = [&](const std::string& name, Json value, std::size_t at) {
        if (arguments.contains(name))
            fail(at, fmt::format("{} is given twice", inQuotes(name)));
        if (name.starts_with('_') || arguments.size() > mostNamedItems)
            fail(at, fmt::format("no step has the argument {}", inQuotes(name)));
        arguments[name] = std::move(value);
        arguments[linesKey][name] = m_tokens[at].line;
    };
    // After *x of unknown length, the positions of the arguments that follow are unknown too.
    std::optional<TokenRange> unplaced;
    for (const TokenRange item : itemsIn(bracket)) {
        const Token& first = m_tokens[item.begin];
        if (first.kind == Token::Kind::Name && m_tokens[item.begin + 1].text == "=") {
            add(std::string(first.text), of({item.begin + 2, item.end}), item.begin);
        } else if (unplaced && first.text != "**") {
            unplaced->end = item.end;
        } else if (!first.isOneOf({"*", "**"})) {
            Json value = of(item);
            arguments["_args_"].push_back(std::move(value));
        } else if (const Json unpacked = of({item.begin + 1, item.end}); first.text == "*" && unpacked.is_array()) {
            for (const Json& value : unpacked)
                arguments["_args_"].push_back(value);
        } else if (first.text == "**" && unpacked.contains(dictionaryKey)) {
            for (const auto& [name, value] : unpacked[dictionaryKey].items())
                add(name, value, item.begin);
        } else if (first.text == "*") {
            unplaced = item;
        } else {
            add(m_tokens.excerpt(item), expression(item), item.begin);
        }
    }
    if (unplaced)
        add(m_tokens.excerpt(*unplaced), expression(*unplaced), unplaced->begin);
    return arguments;
}

std::vector<TokenRange> Values::itemsIn(std::size_t bracket) {
    std::vector<TokenRange> items;
    const std::size_t closer = m_tokens[bracket].closer;
    count(closer - bracket, bracket);
    for (std::size_t begin = bracket + 1; begin < closer; begin = items.back().end + 1) {
        std::size_t end = m_tokens.find({begin, closer}, {",", "lambda"});
        // The commas between a lambda's arguments do not end it.
        if (m_tokens[end].text == "lambda")
            end = m_tokens.find({m_tokens.find({end, closer}, {":"}), closer}, {","});
        if (end == begin)
            fail(begin, "a value is missing before this comma");
        items.push_back({begin, end});
    }
    return items;
}

// A variable is read again at each use, so a few lines could otherwise take for ever.
void Values::count(std::size_t bytes, std::size_t at) {
    m_bytes += bytes;
    if (m_bytes > mostValueBytes)
        fail(at, fmt::format("with its variables written out, the code would take more than {}",
                             formatSize(mostValueBytes)));
}

void Values::fail(std::size_t at, std::string_view cause) const {
    failAsBadChain({.file = std::string(m_origin), .line = m_tokens[at].line, .message = std::string(cause)});
}

} // namespace sonoloom::python_source
