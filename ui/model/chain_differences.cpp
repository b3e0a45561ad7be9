#include "ui/model/chain_differences.h"

#include "core/chain/step_walk.h"
#include "ui/model/wording.h"

#include <QObject>
#include <QStringList>

#include <string>
#include <utility>
#include <vector>

namespace sonoloom::ui {
namespace {

const Step* counterpartIn(const Chain& chain, const Step& step) {
    const Step* found = findStep(chain, step.id);
    return found != nullptr && found->schema == step.schema ? found : nullptr;
}

// The steps that a group holds do not count.
bool areSetAlike(const Step& one, const Step& other) {
    return one.enabled == other.enabled && one.p == other.p && one.weight == other.weight &&
           one.settings == other.settings;
}

QString settingText(const Parameter& parameter, const Setting& setting) {
    QStringList values;
    for (const Literal& value : setting.values)
        values << valueText(&parameter, value);
    return values.join(setting.form == Setting::Form::Interval ? QObject::tr(" to ") : ", ");
}

// The first thing that differs, since a status bar has room for little.
QString changeText(const Step& before, const Step& after) {
    const QString title = stepTitle(after.id, after.schema->type);
    if (before.enabled != after.enabled)
        return (after.enabled ? QObject::tr("%1 (no longer bypassed)") : QObject::tr("%1 (bypassed)")).arg(title);
    QStringList changes;
    const auto add = [&](const QString& name, const QString& now, const QString& was) {
        changes << (now == was ? name : QObject::tr("%1 %2, was %3").arg(name, now, was));
    };
    for (std::size_t index = 0; index < after.settings.size(); ++index)
        if (const Parameter& parameter = *after.schema->parameters[index];
            before.settings[index] != after.settings[index])
            add(text(parameter.label), settingText(parameter, after.settings[index]),
                settingText(parameter, before.settings[index]));
    if (before.p != after.p)
        add(QObject::tr("Probability"), numberText(after.p), numberText(before.p));
    if (before.weight != after.weight)
        add(QObject::tr("Weight"), numberText(after.weight), numberText(before.weight));
    return changes.size() == 1
               ? QObject::tr("%1 (%2)").arg(title, changes.front())
               : QObject::tr("%1 (%2; and %3 more)").arg(title, changes.front(), QString::number(changes.size() - 1));
}

QString sentenceOfTitles(const QString& sentence, const QStringList& titles) {
    constexpr qsizetype mostNamed = 3;
    if (titles.size() <= mostNamed + 1)
        return titles.empty() ? QString() : sentence.arg(titles.join(", "));
    return sentence.arg(QObject::tr("%1 and %2 more")
                            .arg(titles.first(mostNamed).join(", "), QString::number(titles.size() - mostNamed)));
}

} // namespace

QString differencesText(const Chain& before, const Chain& after) {
    QStringList added;
    QStringList removed;
    QStringList changed;
    // The id and the depth of each step that both have.
    std::vector<std::pair<std::string, int>> orderBefore;
    std::vector<std::pair<std::string, int>> orderAfter;
    if (!areSetAlike(before.root, after.root))
        changed << QObject::tr("the whole chain's settings");
    forEachStepInChain(before, [&](const Step& step, int depth) {
        if (counterpartIn(after, step) != nullptr)
            orderBefore.emplace_back(step.id, depth);
        else
            removed << stepTitle(step.id, step.schema->type);
    });
    forEachStepInChain(after, [&](const Step& step, int depth) {
        const Step* earlier = counterpartIn(before, step);
        if (earlier != nullptr)
            orderAfter.emplace_back(step.id, depth);
        if (earlier == nullptr)
            added << stepTitle(step.id, step.schema->type);
        else if (!areSetAlike(*earlier, step))
            changed << changeText(*earlier, step);
    });
    QStringList sentences{sentenceOfTitles(QObject::tr("Added: %1."), added),
                          sentenceOfTitles(QObject::tr("Removed: %1."), removed),
                          sentenceOfTitles(QObject::tr("Changed: %1."), changed),
                          orderBefore == orderAfter ? QString() : QObject::tr("Steps have moved.")};
    sentences.removeAll(QString());
    return sentences.empty() ? QObject::tr("The steps are the same.") : sentences.join(' ');
}

} // namespace sonoloom::ui
