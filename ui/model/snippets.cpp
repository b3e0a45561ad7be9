#include "ui/model/snippets.h"

#include <QLocale>
#include <QObject>
#include <QRegularExpression>
#include <QStringList>

namespace sonoloom::ui {
namespace {

// The path is made absolute, so that it never starts with a dash, which a command would read as an option.
QString pathOr(const Path& path, const char* stand) {
    return path.empty() ? stand : pathText(absolutePath(path));
}

// An editor, a clipboard or a terminal may change other characters, so those are written as escapes.
bool survivesPasting(QChar letter) {
    return letter == ' ' || (letter.isPrint() && !letter.isSpace());
}

QString hexadecimal(unsigned value, int digits) {
    return QString::number(value, 16).rightJustified(digits, '0');
}

QString pythonString(const QString& plain) {
    QString escaped;
    for (qsizetype index = 0; index < plain.size(); ++index) {
        const QChar letter = plain[index];
        if (letter.isHighSurrogate() && index + 1 < plain.size())
            escaped += "\\U" + hexadecimal(QChar::surrogateToUcs4(letter, plain[++index]), 8);
        else if (!survivesPasting(letter))
            escaped += "\\u" + hexadecimal(letter.unicode(), 4);
        else
            escaped += letter == '"' || letter == '\\' ? QString('\\') + letter : QString(letter);
    }
    return '"' + escaped + '"';
}

QString exactNumber(double value) {
    return QString::number(value, 'f', QLocale::FloatingPointShortest);
}

// Defaults are left out, but for the seed.
QString batchCommand(const BatchRequest& job, const QString& chain) {
    const auto pathWord = [](const Path& path, const char* stand = "") { return shellWord(pathOr(path, stand)); };
    const QString output = pathWord(job.outputFolder, "augmented");
    const QString overwrite = job.overwrite ? " --overwrite" : "";
    if (job.replay)
        return "sonoloom-cli replay " + pathWord(job.input, "manifest.jsonl") + ' ' + output + overwrite;
    QString flags = "--seed " + QString::number(job.seed);
    const auto add = [&flags](bool applies, const QString& flag) { flags += applies ? ' ' + flag : QString(); };
    add(job.copies != 1, "--copies " + QString::number(job.copies));
    add(job.format.has_value(), "--format " + text(nameOf(job.format.value_or(Container::Wav))));
    add(job.encoding.has_value(), "--encoding " + text(nameOf(job.encoding.value_or(Encoding::Pcm16))));
    add(job.segments.seconds > 0, "--segment " + exactNumber(job.segments.seconds));
    add(job.segments.hopSeconds > 0, "--segment-hop " + exactNumber(job.segments.hopSeconds));
    add(job.segments.leastSeconds > 0, "--segment-min " + exactNumber(job.segments.leastSeconds));
    add(job.shard != Shard(), QString("--shard %1/%2").arg(job.shard.index).arg(job.shard.count));
    add(!job.list.columns.empty(), "--columns=" + shellWord(text(job.list.columns)));
    add(!job.list.audioRoot.empty(), "--audio-root " + pathWord(job.list.audioRoot));
    add(job.list.keepSpeakers, "--keep-speakers");
    add(!job.pair.empty(), "--pair " + pathWord(job.pair));
    add(job.labels, job.labelPath.empty() ? "--labels" : "--labels " + pathWord(job.labelPath));
    return "sonoloom-cli batch " + chain + ' ' + pathWord(job.input, "clips") + ' ' + output + " \\\n    " + flags +
           overwrite;
}

// The part's offset and duration in seconds, each after the given prefix. Defaults are left out.
QString spanOf(const Excerpt& part, const QString& offset, const QString& duration) {
    return (part.startSeconds > 0 ? offset + exactNumber(part.startSeconds) : QString()) +
           (part.seconds ? duration + exactNumber(*part.seconds) : QString());
}

} // namespace

QString shellWord(QString word) {
    static const QRegularExpression plain(R"(\A[\w@%+:,./-]+\z)");
    if (std::ranges::all_of(word, survivesPasting))
        return plain.match(word).hasMatch() ? word : '\'' + word.replace('\'', R"('\'')") + '\'';
    QString escaped;
    for (const char byte : exactBytes(word)) {
        const bool literal = byte >= ' ' && byte <= '~' && byte != '\'' && byte != '\\' && byte != '!';
        escaped += literal ? QString(QLatin1Char(byte)) : "\\x" + hexadecimal(static_cast<unsigned char>(byte), 2);
    }
    return "$'" + escaped + '\'';
}

QString commandSnippet(const SnippetFacts& facts) {
    const QString chain = shellWord(pathOr(facts.chainFile, "chain.json"));
    const QString seed = QString::number(facts.identity.seed);
    const Excerpt& part = facts.clip.part;
    QStringList lines;
    // `apply` takes all channels or one, of a file as it is stored.
    if (part.channels.size() <= 1 && part.conversion.isNone()) {
        const QString channel = part.channels.empty() ? QString() : " --channel " + QString::number(part.channels[0]);
        lines << "# " + QObject::tr("The draw on show")
              << QString("sonoloom-cli apply %1 %2 augmented.%3 \\\n    --seed %4 --key=%5 --copy %6%7")
                     .arg(chain, shellWord(pathOr(facts.clip.file, "clip.wav")), facts.makesFeatures ? "npy" : "wav",
                          seed, shellWord(facts.clip.key.empty() ? "clip.wav" : text(facts.clip.key)),
                          QString::number(facts.identity.copy), spanOf(part, " --offset ", " --duration ") + channel)
              << "";
    }
    lines << "# " + QObject::tr("What the Batch tab would run") << batchCommand(facts.batch, chain);
    return lines.join('\n');
}

QString pythonSnippet(const SnippetFacts& facts) {
    const QString seed = QString::number(facts.identity.seed);
    QStringList lines{"import sonoloom", "",
                      "chain = sonoloom.Chain.load(" + pythonString(pathOr(facts.chainFile, "chain.json")) + ')', ""};
    // A call takes all channels of a file, as it is stored.
    if (facts.clip.part.channels.empty() && facts.clip.part.conversion.isNone()) {
        lines << "# " + QObject::tr("The draw on show")
              << QString("out = chain(%1%2, seed=%3, key=%4, copy=%5)")
                     .arg(pythonString(pathOr(facts.clip.file, "clip.wav")),
                          spanOf(facts.clip.part, ", offset=", ", duration="), seed,
                          pythonString(facts.clip.key.empty() ? "clip.wav" : text(facts.clip.key)),
                          QString::number(facts.identity.copy))
              << "print(out.samples.shape, out.sample_rate, out.record)"
              << "";
    }
    lines << ""
          << "# " + QObject::tr("In a data loader: a new draw for each clip and epoch")
          << "def augment(samples, sample_rate, key, epoch):"
          << "    return chain(samples, sample_rate=sample_rate, seed=" + seed + ", key=key, copy=epoch).samples";
    return lines.join('\n');
}

} // namespace sonoloom::ui
