#include "ui/model/warning_text.h"

#include "ui/model/wording.h"

#include <QRegularExpression>
#include <QStringList>

namespace sonoloom::ui {
namespace {

// Only keys with an underscore are replaced, since the others are ordinary words too.
QString withParameterLabels(QString words, const Schema& schema) {
    for (const Parameter* parameter : schema.parameters)
        if (const QString key = text(parameter->name); key.contains('_'))
            words.replace(QRegularExpression("\\b" + key + "\\b"), '"' + text(parameter->label) + '"');
    return words;
}

} // namespace

QString warningText(const QString& warning, const Chain& chain) {
    static const QRegularExpression idFirst(R"re(^(?|step "([^"]+)"|(.+?)): )re");
    const QRegularExpressionMatch start = idFirst.match(warning);
    const Step* step = start.hasMatch() ? findStep(chain, exactBytes(start.captured(1))) : nullptr;
    // Every second part stands in quotes, and is the user's own text.
    QStringList parts = warning.mid(step != nullptr ? start.capturedEnd() : 0).split('"');
    for (qsizetype index = 0; index < parts.size(); ++index) {
        QString& part = parts[index];
        if (index % 2 == 0 && step != nullptr)
            part = withParameterLabels(part, *step->schema);
        else if (index % 2 == 1 && part.startsWith('/'))
            part = part.section('/', -1, -1, QString::SectionSkipEmpty);
    }
    return (step != nullptr ? stepTitle(step->id, step->schema->type) + ": " : QString()) + parts.join('"');
}

} // namespace sonoloom::ui
