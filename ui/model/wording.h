// Turns the engine's values into the text that the window shows, and typed text back.
#pragma once

#include "core/base/diagnostic.h"
#include "core/engine/record.h"

#include <QStringList>

namespace sonoloom::ui {

using Path = std::filesystem::path;

// A byte that is not UTF-8 becomes a lone surrogate, as in Python, so that exactBytes() gives any file name back.
QString text(std::string_view utf8);
std::string exactBytes(const QString& words);

QStringList textList(const std::vector<std::string>& utf8);

inline QString pathText(const Path& path) {
    return text(path.native());
}

// "~/" is the home folder.
Path pathFrom(const QString& typed);

// Never throws, so the window's thread may call it.
Path absolutePath(const Path& path);

// With "~" for the home folder.
QString shortPathText(const Path& path);

// Three significant digits, or all that come before the point.
QString numberText(double value);

QString sizeText(std::size_t bytes);
QString timeText(double milliseconds);

// "1:02:03.5".
QString clockText(double seconds, int decimals);

// "4.2 s", "3 min 10 s" or "1.5 h".
QString durationText(double seconds);

// "48 kHz stereo".
QString formatText(const Shape& shape);

// "12,345".
QString countText(std::int64_t count);

// "1 file" or "12,345 files", from two strings that hold %1.
QString countText(std::int64_t count, const QString& one, const QString& many);

// "Noise file" from "noise_file".
QString labelFromName(std::string_view name);

// Searches transforms, groups and feature steps. Null for an unknown type.
const Schema* schemaOfType(std::string_view type);

// The type's label, with the number or the id that tells the step from others of its type.
QString stepTitle(const std::string& id, std::string_view type);

// The whole diagnostic as a sentence. A remedy names the window's own controls.
QString diagnosticText(const Diagnostic& diagnostic);

// For a card or a form, which already shows the step at fault: it leaves out the place in the chain.
QString causeText(const Diagnostic& diagnostic);

// The label of a value that a step drew.
QString drawnLabel(const Schema& schema, std::string_view name);

// With the unit, if `parameter` is not null. A path shows as its file's name.
QString valueText(const Parameter* parameter, const Literal& value);

// What a step did in a run, as a phrase. If it did not run there, the phrase has its ranges.
QString drawnText(const Step& step, const Record& record);

// Takes a decimal comma, the unit, and "k" or "ms" to scale it. Refuses "16,000", which has two readings.
std::optional<double> parseNumber(QString typed, const Parameter& parameter);

// For tooltips, which would take markup from users' text.
QString plainTip(const QString& plain);

// For menus and buttons, which would take "&" for a mnemonic and a tab for the start of a shortcut.
QString menuText(QString plain);

} // namespace sonoloom::ui
