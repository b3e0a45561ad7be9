#include "ui/judge/sweep_form.h"

#include "core/base/error.h"
#include "core/chain/chain_rules.h"
#include "core/chain/phrase.h"
#include "core/chain/step_walk.h"
#include "ui/look/controls.h"

#include <QComboBox>
#include <QLineEdit>
#include <QRegularExpression>

namespace sonoloom::ui {
namespace {

enum FixedEntry { WholeChain, Suite, FixedEntryCount };

// Over the step's own range, or around its one value.
QStringList suggestedNumbers(const Parameter& parameter, const Setting& setting) {
    constexpr int count = 5;
    Interval range{std::get<double>(std::ranges::min(setting.values)),
                   std::get<double>(std::ranges::max(setting.values))};
    if (range.low == range.high)
        range = parameter.initial.high > parameter.initial.low ? parameter.initial
                : parameter.usual.high > parameter.usual.low   ? parameter.usual
                                                               : parameter.limits;
    QStringList values;
    for (int index = 0; index < count; ++index) {
        const double share = index / (count - 1.0);
        double value = parameter.unit == Unit::Hertz && range.low > 0
                           ? range.low * std::pow(range.high / range.low, share)
                           : std::lerp(range.low, range.high, share);
        if (parameter.multipleOf > 0)
            value = parameter.multipleOf * std::round(value / parameter.multipleOf);
        values << numberText(value * shownUnitOf(parameter).scale);
    }
    values.removeDuplicates();
    return values;
}

} // namespace

SweepForm::SweepForm(const ChainDocument& document)
    : m_document(document),
      m_parameter(comboBox(tr("Sweep"), tr("The parameter that changes. All other draws stay the same."),
                           {tr("The chain as it is"), tr("Robustness suite")})),
      m_values(new QLineEdit),
      m_size(comboBox(tr("Clips to score"), tr("They are spread over the open clips."), {}, true)),
      m_fields(row({m_parameter, m_values}, 4)) {
    m_parameter->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
    m_parameter->setMinimumContentsLength(6);
    m_values->setAccessibleName(tr("Values"));
    m_values->setMinimumWidth(90);
    for (const int clips : {10, 30, 100, 1000})
        m_size->addItem(tr("%1 clips").arg(countText(clips)), clips);
    m_size->setCurrentIndex(1);
    setLayout(row({{m_fields, 1}, m_size}, 4));
    connect(m_values, &QLineEdit::returnPressed, this, &SweepForm::submitted);
    connect(m_parameter, &QComboBox::activated, this, [this] {
        m_isChosenByUser = true;
        suggestValues();
    });
    auto* throttle = new RefreshThrottle(this, 150, [this] { listParameters(); });
    connect(&document, &ChainDocument::changed, throttle, &RefreshThrottle::request);
}

void SweepForm::listParameters() {
    const QVariant before = m_parameter->currentData();
    const int fixedBefore =
        m_isChosenByUser && m_parameter->currentIndex() < FixedEntryCount ? m_parameter->currentIndex() : -1;
    while (m_parameter->count() > FixedEntryCount)
        m_parameter->removeItem(FixedEntryCount);
    forEachEnabledStep(m_document.chain().root, [&](const Step& step) {
        for (const Parameter* parameter : step.schema->parameters)
            if ((parameter->kind == Parameter::Kind::Range || parameter->kind == Parameter::Kind::Option) &&
                hasEffect(step, *parameter))
                m_parameter->addItem(text(parameter->label) + " · " + m_document.title(step.id),
                                     QStringList{text(step.id), text(parameter->name)});
    });
    const int kept = fixedBefore >= 0 ? fixedBefore : before.isValid() ? m_parameter->findData(before) : -1;
    m_parameter->setCurrentIndex(kept >= 0 ? kept : m_parameter->count() > FixedEntryCount ? FixedEntryCount : Suite);
    fitPopupToEntries(m_parameter);
    if (kept < 0 || !m_values->isModified())
        suggestValues();
}

std::pair<const Step*, const Parameter*> SweepForm::chosen() const {
    const QStringList names = m_parameter->currentData().toStringList();
    const Step* step = m_document.step(exactBytes(names.value(0)));
    return {step, step != nullptr ? step->schema->find(exactBytes(names.value(1))) : nullptr};
}

void SweepForm::suggestValues() {
    const auto [step, parameter] = chosen();
    m_values->setVisible(parameter != nullptr);
    if (parameter == nullptr)
        return arrangeFields();
    QStringList values;
    if (parameter->kind == Parameter::Kind::Range)
        values = suggestedNumbers(*parameter, step->setting(parameter->name));
    for (const std::string_view option : parameter->options)
        values << text(option);
    m_values->setText(values.join(", "));
    m_values->setCursorPosition(0);
    const std::string_view unit = shownUnitOf(*parameter).symbol;
    m_values->setToolTip(unit.empty() ? tr("The values, with commas between them.")
                                      : tr("The values in %1, with commas between them.").arg(text(unit)));
    arrangeFields();
}

void SweepForm::resizeEvent(QResizeEvent* event) {
    QWidget::resizeEvent(event);
    arrangeFields();
}

// The two share the row by what their texts need. Where it is too short for both, the values go below.
void SweepForm::arrangeFields() {
    constexpr int menuPadding = 36;
    constexpr int fieldPadding = 18;
    const int parameterWidth = fontMetrics().horizontalAdvance(m_parameter->currentText()) + menuPadding;
    const int valuesWidth =
        m_values->isHidden()
            ? 0
            : std::max(fontMetrics().horizontalAdvance(m_values->text()) + fieldPadding, m_values->minimumWidth());
    const int room = width() - m_size->sizeHint().width() - 2 * m_fields->spacing();
    m_fields->setDirection(parameterWidth + valuesWidth <= room ? QBoxLayout::LeftToRight : QBoxLayout::TopToBottom);
    m_fields->setStretch(0, parameterWidth);
    m_fields->setStretch(1, valuesWidth);
}

SweepRequest SweepForm::request() const {
    SweepRequest request{.isSuite = m_parameter->currentIndex() == Suite,
                         .mostClips = m_size->currentData().toULongLong()};
    const auto [step, parameter] = chosen();
    if (parameter == nullptr)
        return request;
    static const QRegularExpression separator(R"([,;]|\s+(?=[-+.\d]))");
    QStringList values;
    for (const QString& typed : m_values->text().split(separator)) {
        if (typed.trimmed().isEmpty())
            continue;
        const std::optional<double> number = parseNumber(typed, *parameter);
        if (!number && parameter->kind == Parameter::Kind::Range)
            throw UsageError(
                exactBytes(tr("“%1” is not a value of %2.").arg(typed.trimmed(), m_parameter->currentText())));
        values << (parameter->kind == Parameter::Kind::Range ? QString::number(number.value_or(0), 'g', 10)
                                                             : typed.trimmed());
    }
    request.sweep = step->id + '.' + std::string(parameter->name) + '=' + exactBytes(values.join(','));
    return request;
}

} // namespace sonoloom::ui
