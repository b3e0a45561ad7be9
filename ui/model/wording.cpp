#include "ui/model/wording.h"

#include "core/base/text.h"
#include "core/chain/phrase.h"
#include "core/transforms/catalogue.h"

#include <QByteArrayView>
#include <QDir>
#include <QLocale>
#include <QObject>
#include <QRegularExpression>
#include <QStringDecoder>

#include <cmath>

namespace sonoloom::ui {
namespace {

constexpr char16_t strayByteBase = 0xdc00;

QString capitalised(const QString& words) {
    return words.left(1).toUpper() + words.mid(1);
}

// "kettle.flac at 46%" or "7 other clips"; empty if the step drew no partner.
QString partnersText(const Record& record, const std::string& stepId) {
    std::vector<const SourceRecord*> partners;
    for (const SourceRecord& source : record.sources)
        if (source.role == SourceRecord::Role::Partner && source.step == stepId)
            partners.push_back(&source);
    if (partners.size() != 1)
        return partners.empty() ? QString() : QObject::tr("%1 other clips").arg(partners.size());
    const std::optional<double> weight = partners.front()->weight;
    return text(partners.front()->key).section('/', -1) +
           (weight ? QObject::tr(" at %1%").arg(qRound(100 * *weight)) : "");
}

} // namespace

QString text(std::string_view utf8) {
    QString words = QString::fromUtf8(utf8.data(), qsizetype(utf8.size()));
    if (!words.contains(QChar::ReplacementCharacter))
        return words;
    words.clear();
    QStringDecoder decode(QStringDecoder::Utf8, QStringDecoder::Flag::ConvertInitialBom);
    for (QByteArrayView rest(utf8); !rest.empty();) {
        // The longest valid start, among those as long as a character can be.
        QByteArrayView valid = rest.first(std::min<qsizetype>(rest.size(), 4));
        while (!valid.isValidUtf8())
            valid.chop(1);
        words += valid.empty() ? QString(QChar(strayByteBase + uchar(rest.front()))) : QString(decode(valid));
        rest = rest.sliced(std::max<qsizetype>(valid.size(), 1));
    }
    return words;
}

QStringList textList(const std::vector<std::string>& utf8) {
    QStringList list;
    std::ranges::transform(utf8, std::back_inserter(list), text);
    return list;
}

std::string exactBytes(const QString& words) {
    std::string bytes;
    qsizetype done = 0;
    for (qsizetype index = 0; index < words.size(); ++index) {
        if (words[index].isLowSurrogate() && (index == 0 || !words[index - 1].isHighSurrogate())) {
            bytes += words.mid(done, index - done).toStdString() + char(words[index].unicode() - strayByteBase);
            done = index + 1;
        }
    }
    return bytes + words.mid(done).toStdString();
}

Path pathFrom(const QString& typed) {
    return exactBytes(typed == "~" || typed.startsWith("~/") ? QDir::homePath() + typed.mid(1) : typed);
}

Path absolutePath(const Path& path) {
    std::error_code problem;
    const Path whole = std::filesystem::absolute(path, problem);
    return problem ? path : whole;
}

QString shortPathText(const Path& path) {
    const QString whole = pathText(path);
    const QString home = QDir::homePath();
    return whole.startsWith(home + '/') ? '~' + whole.mid(home.size()) : whole;
}

QString numberText(double value) {
    return text(formatNumber(value));
}

QString sizeText(std::size_t bytes) {
    return text(formatSize(bytes));
}

QString timeText(double milliseconds) {
    if (milliseconds >= 1000)
        return durationText(milliseconds / 1000);
    return QObject::tr("%1 ms").arg(milliseconds, 0, 'f', milliseconds < 0.1 ? 3 : milliseconds < 10 ? 2 : 1);
}

QString clockText(double seconds, int decimals) {
    const std::int64_t scale = std::llround(std::pow(10, decimals));
    const std::int64_t ticks = std::llround(std::max(seconds, 0.0) * double(scale));
    const std::int64_t whole = ticks / scale;
    const auto padded = [](std::int64_t value, int width) { return QString::number(value).rightJustified(width, '0'); };
    QString clock =
        whole >= 3600 ? QString::number(whole / 3600) + ':' + padded(whole / 60 % 60, 2) : QString::number(whole / 60);
    clock += ':' + padded(whole % 60, 2);
    return decimals > 0 ? clock + '.' + padded(ticks % scale, decimals) : clock;
}

QString durationText(double seconds) {
    return text(formatDuration(seconds));
}

QString formatText(const Shape& shape) {
    const QString channels = shape.rows == 1   ? QObject::tr("mono")
                             : shape.rows == 2 ? QObject::tr("stereo")
                                               : QObject::tr("%1 channels").arg(shape.rows);
    return QObject::tr("%1 kHz %2").arg(shape.rate / 1000.0).arg(channels);
}

QString countText(std::int64_t count) {
    return QLocale(QLocale::English).toString(qlonglong(count));
}

QString countText(std::int64_t count, const QString& one, const QString& many) {
    return (count == 1 ? one : many).arg(countText(count));
}

QString labelFromName(std::string_view name) {
    return capitalised(text(name).replace('_', ' '));
}

const Schema* schemaOfType(std::string_view type) {
    const auto found = std::ranges::find(catalogue().features, type, &Schema::type);
    return found != catalogue().features.end() ? *found : catalogue().find(type);
}

QString stepTitle(const std::string& id, std::string_view type) {
    const Schema* schema = schemaOfType(type);
    QString label = text(schema != nullptr ? schema->label : type);
    const std::string stem = lowerCase(type);
    if (id == stem)
        return label;
    return id.starts_with(stem + '-') ? label + ' ' + text(id.substr(stem.size() + 1)) : label + " (" + text(id) + ')';
}

QString diagnosticText(const Diagnostic& diagnostic) {
    const std::optional<Shortfall>& shortfall = diagnostic.shortfall;
    if (!shortfall)
        return text(describe(diagnostic, {.overwrite = QObject::tr("by ticking Overwrite").toStdString()}));
    return QObject::tr("%1 needs a %2 ceiling of at least %3, and it is %4.")
        .arg(diagnostic.step.empty() ? QObject::tr("The clip") : stepTitle(diagnostic.step, shortfall->stepType),
             shortfall->onCard ? QObject::tr("GPU memory") : QObject::tr("memory"), sizeText(shortfall->neededBytes),
             sizeText(shortfall->ceilingBytes));
}

QString causeText(const Diagnostic& diagnostic) {
    if (diagnostic.code != Diagnostic::Code::BadChain)
        return diagnosticText(diagnostic);
    // A cause may start with a key of the chain file, such as "high_freq", whose spelling must stay.
    const QString cause = diagnosticText({.message = diagnostic.message});
    return cause.section(' ', 0, 0).contains('_') ? cause : capitalised(cause);
}

QString drawnLabel(const Schema& schema, std::string_view name) {
    const Parameter* parameter = schema.find(name);
    return parameter != nullptr ? text(parameter->label) : labelFromName(name);
}

QString valueText(const Parameter* parameter, const Literal& value) {
    if (const auto* flag = std::get_if<bool>(&value))
        return *flag ? QObject::tr("yes") : QObject::tr("no");
    if (const auto* words = std::get_if<std::string>(&value)) {
        const bool option = parameter != nullptr && parameter->kind == Parameter::Kind::Option;
        return option ? capitalised(text(labelOfOption(*parameter, *words))) : text(*words).section('/', -1);
    }
    const ShownUnit unit = parameter != nullptr ? shownUnitOf(*parameter) : ShownUnit();
    return text(withSymbol(formatNumber(std::get<double>(value) * unit.scale), unit.symbol));
}

QString drawnText(const Step& step, const Record& record) {
    const auto own = std::ranges::find(record.steps, step.id, &StepRecord::id);
    if (own == record.steps.end() || !own->applied || own->type != step.schema->type)
        return text(phraseOf(step));
    std::vector<DrawnValue> drawn = own->values;
    // A sound that was drawn may have ended before the clip began.
    if (own->gaveItsInput)
        std::erase_if(drawn, [](const DrawnValue& value) { return value.name.starts_with("file_path"); });
    if (const QString partners = partnersText(record, step.id); !partners.isEmpty())
        drawn.push_back({"partners", exactBytes(partners)});
    return text(phraseOf(step, &drawn));
}

std::optional<double> parseNumber(QString typed, const Parameter& parameter) {
    static const QRegularExpression pattern(R"(^\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*(\S*)\s*$)");
    static const QRegularExpression grouped(R"(^\s*\D?[1-9]\d{0,2},\d{3}(?!\d))");
    if (typed.contains(grouped))
        return std::nullopt;
    const QRegularExpressionMatch match =
        pattern.match(std::move(typed).toLower().replace(',', '.').replace(QChar(0x2212), '-'));
    if (!match.hasMatch())
        return std::nullopt;
    const double value = match.captured(1).toDouble();
    const QString unit = match.captured(2);
    const QString symbol = text(symbolOf(parameter.unit)).toLower();
    if (unit.isEmpty())
        return value / shownUnitOf(parameter).scale;
    if (unit == symbol || (unit == "x" && parameter.unit == Unit::Factor))
        return value;
    if (unit == "k" || unit == 'k' + symbol)
        return value * 1000;
    if (unit == "%" && parameter.unit == Unit::None && parameter.limits.high <= 1)
        return value / 100;
    if (unit == "ms" && parameter.unit == Unit::Seconds)
        return value / 1000;
    return std::nullopt;
}

QString plainTip(const QString& plain) {
    if (plain.isEmpty())
        return {};
    const QString style = plain.size() < 60 ? "pre" : "pre-wrap";
    return "<p style='white-space:" + style + "'>" + plain.toHtmlEscaped() + "</p>";
}

QString menuText(QString plain) {
    return plain.replace('&', "&&").replace('\t', ' ').replace('\n', ' ');
}

} // namespace sonoloom::ui
