#include "ui/chain/band_editor.h"

#include "core/chain/phrase.h"
#include "ui/chain/parameter_editor.h"
#include "ui/look/controls.h"
#include "ui/model/wording.h"

#include <QLineEdit>

#include <algorithm>
#include <numeric>
#include <optional>

namespace sonoloom::ui {
namespace {

// As drawn, or else the middle of the setting.
double currentValue(const Step& step, const StepRecord* record, const Parameter& parameter) {
    const auto [least, greatest] = std::ranges::minmax(step.setting(parameter.name).values);
    if (record != nullptr) {
        const auto drawn = std::ranges::find(record->values, parameter.name, &DrawnValue::name);
        if (drawn != record->values.end() && drawn->value >= least && drawn->value <= greatest)
            return std::get<double>(drawn->value);
    }
    return std::midpoint(std::get<double>(least), std::get<double>(greatest));
}

bool hasOneValue(const Setting& setting) {
    return std::ranges::count(setting.values, setting.values.front()) == std::ssize(setting.values);
}

} // namespace

BandEditor::BandEditor() {
    const QString help = tr("Typing an edge fixes the band, by setting its centre and its width.");
    m_low = committingField(tr("Lower edge"), help, [this](const QString& typed) { accept(m_low, typed); });
    m_high = committingField(tr("Upper edge"), help, [this](const QString& typed) { accept(m_high, typed); });
    for (QLineEdit* edge : {m_low, m_high}) {
        edge->setAlignment(Qt::AlignRight);
        edge->setFixedWidth(fontMetrics().horizontalAdvance("00000 Hz") + 18);
    }
    setLayout(row({label(tr("Band")), nullptr, m_low, label(tr("to")), m_high}));
}

void BandEditor::showStep(const Step& step, const StepRecord* record) {
    const auto width = std::ranges::find_if(step.schema->parameters,
                                            [](const Parameter* parameter) { return !parameter->bandCentre.empty(); });
    m_width = width != step.schema->parameters.end() ? *width : nullptr;
    setVisible(m_width != nullptr);
    if (m_width == nullptr)
        return;
    m_centre = step.schema->find(m_width->bandCentre);
    m_isFixed = hasOneValue(step.setting(m_centre->name)) && hasOneValue(step.setting(m_width->name));
    m_edges = bandEdges(currentValue(step, record, *m_centre), currentValue(step, record, *m_width));
    showEdges();
}

void BandEditor::dropTypedText() {
    m_low->setModified(false);
    m_high->setModified(false);
}

void BandEditor::showEdges() {
    for (const auto& [edit, hertz] : {std::pair{m_low, m_edges.low}, {m_high, m_edges.high}}) {
        edit->setPlaceholderText(valueText(m_centre, hertz));
        showText(edit, m_isFixed ? edit->placeholderText() : QString());
    }
}

void BandEditor::accept(QLineEdit* edit, const QString& typed) {
    if (m_width == nullptr || typed.isEmpty())
        return showEdges();
    const double hertz = parseNumber(typed, *m_centre).value_or(0);
    // The other edge stays as it is shown. If it is in the way, it moves, and the band keeps its ratio.
    const double ratio = m_edges.high / m_edges.low;
    const double other = numberText(edit == m_low ? m_edges.high : m_edges.low).toDouble();
    const Interval edges = edit == m_low ? Interval{hertz, hertz < other ? other : hertz * ratio}
                                         : Interval{hertz > other ? other : hertz / ratio, hertz};
    const double centre = std::midpoint(edges.low, edges.high);
    const double width = hertz > 0 ? (edges.high - edges.low) / centre : 0;
    if (centre < m_centre->limits.low || centre > m_centre->limits.high || width < m_width->limits.low ||
        width > m_width->limits.high) {
        refuseText(edit, typed,
                   tr("An edge is a frequency above 0, and the band's width is from %1 to %2 times its centre.")
                       .arg(m_width->limits.low)
                       .arg(m_width->limits.high));
        return showEdges();
    }
    emit edited({std::string(m_centre->name), centre}, {std::string(m_width->name), width});
    showEdges();
}

} // namespace sonoloom::ui
