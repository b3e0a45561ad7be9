#include "ui/chain/step_form.h"

#include "core/chain/chain_rules.h"
#include "ui/chain/bank_view.h"
#include "ui/look/theme.h"

#include <QColor>
#include <QScrollArea>
#include <QString>
#include <QTimer>

namespace sonoloom::ui {
namespace {

constexpr Parameter probability{.kind = Parameter::Kind::Number,
                                .label = QT_TR_NOOP("Probability"),
                                .help = QT_TR_NOOP("The chance that this step is applied to a clip."),
                                .limits = {0, 1}};

constexpr Parameter weight{.kind = Parameter::Kind::Number,
                           .label = QT_TR_NOOP("Weight"),
                           .help = QT_TR_NOOP("How often its group picks this step, relative to the others."),
                           .limits = {0, 1000},
                           .usual = {0, 5}};

} // namespace

StepForm::StepForm(ChainDocument& document, OpenClip& clip, EngineHost& engines, Preview& preview, Player& player)
    : m_document(document), m_clip(clip), m_engines(engines), m_preview(preview), m_player(player),
      m_bank(new BankBrowser(engines, this)), m_bankView(makeBankView(*m_bank, player)) {
    m_title->setFont(strongFont());
    m_content = widgetOf(column({m_summary, m_problem, m_response, m_editorColumn, nullptr}, 6, {10, 0, 10, 8}));
    setLayout(column({scrolling(m_content)}));

    const auto number = [](const Setting& setting) { return std::get<double>(setting.values.front()); };
    m_probability =
        addEditor(probability, Setting::fixed(1.0), [=](Step& step, const Setting& to) { step.p = number(to); });
    m_weight = addEditor(weight, Setting::fixed(1.0), [=](Step& step, const Setting& to) { step.weight = number(to); });
    m_editorColumn->addWidget(m_band);
    m_editorColumn->addWidget(m_bankView);
    connect(m_band, &BandEditor::edited, this, [this](const DrawnValue& centre, const DrawnValue& width) {
        m_document.editStep(tr("change of the band"), std::string(m_id), [&](Step& step) {
            for (const DrawnValue& fixed : {centre, width})
                step.setting(fixed.name) = Setting::fixed(fixed.value);
        });
    });
    connect(&document, &ChainDocument::selectionChanged, this, &StepForm::showStep);
    connect(&preview, &Preview::rendered, this, &StepForm::showDraw);
    new RefreshThrottle(this, 0, [this] { showStep(); });
    showStep();
}

int StepForm::neededHeight() const {
    return std::max(m_content->heightForWidth(m_content->width()), m_content->minimumSizeHint().height());
}

const Step& StepForm::shownStep() const {
    const Step* selected = m_document.selected();
    return selected != nullptr ? *selected : m_document.chain().root;
}

ParameterEditor* StepForm::addEditor(const Parameter& parameter, const Setting& initial,
                                     const std::function<void(Step&, const Setting&)>& assign) {
    ParameterEditor* editor = ParameterEditor::create(parameter, initial);
    m_editorColumn->addWidget(editor);
    if (parameter.kind == Parameter::Kind::Paths) {
        m_editorColumn->removeWidget(m_bankView);
        m_editorColumn->addWidget(m_bankView);
    }

    connect(editor, &ParameterEditor::gestureBegan, &m_document, &ChainDocument::beginGesture);
    connect(editor, &ParameterEditor::gestureEnded, &m_document, &ChainDocument::endGesture);
    connect(editor, &ParameterEditor::edited, this, [this, &parameter, assign](const Setting& setting) {
        m_document.editStep(tr("change of %1").arg(text(parameter.label)), std::string(m_id),
                            [&](Step& step) { assign(step, setting); });
    });
    connect(editor, &ParameterEditor::auditioned, this, [this, &parameter](double value) {
        m_preview.setFocus({Focus::Kind::HeldValue, m_id, std::string(parameter.name), value});
        m_player.audition();
    });
    return editor;
}

void StepForm::rebuild() {
    // An editor may be the caller, so it is deleted later. It is disconnected now, so that it does not commit
    // half-typed text to the next step.
    for (ParameterEditor* editor : std::exchange(m_editors, {})) {
        editor->disconnect(this);
        editor->hide();
        editor->deleteLater();
    }
    m_band->dropTypedText();
    m_document.endGesture();
    m_response->clear();
    m_id = shownStep().id;
    m_schema = shownStep().schema;
}

void StepForm::showStep() {
    const Step& step = shownStep();
    if (step.id != m_id || step.schema != m_schema)
        rebuild();
    // A long form is built over several turns of the event loop, so that the window does not stall.
    constexpr std::size_t editorsPerTurn = 4;
    for (std::size_t index = m_editors.size(), end = std::min(index + editorsPerTurn, step.settings.size());
         index < end; ++index)
        m_editors.push_back(
            addEditor(*m_schema->parameters[index], makeStep(*m_schema).settings[index],
                      [index](Step& edited, const Setting& setting) { edited.settings[index] = setting; }));
    if (m_editors.size() < step.settings.size())
        QTimer::singleShot(1, this, &StepForm::showStep);
    const Chain& chain = m_document.chain();
    const QColor colour = m_id.empty() ? theme().accent : theme().step(m_document.colourIndex(m_id));
    m_title->setText(m_id.empty() ? tr("Whole chain") : m_document.title(m_id));
    m_summary->setText(!m_id.empty()                ? text(m_schema->summary)
                       : !chain.description.empty() ? text(chain.description)
                                                    : tr("Select a step to set its ranges."));
    m_probability->showSetting(Setting::fixed(step.p), colour, {});
    m_weight->showSetting(Setting::fixed(step.weight), colour, {});
    const Step* parent = parentOf(chain, m_id);
    m_probability->setVisible(m_schema->role != Schema::Role::Filterbank);
    m_weight->setVisible(parent != nullptr && parent->schema->weighsChildren);
    for (std::size_t index = 0; index < m_editors.size(); ++index) {
        m_editors[index]->showSetting(step.settings[index], colour, chain.folder);
        m_editors[index]->setVisible(hasEffect(step, *m_schema->parameters[index]));
    }
    m_band->showStep(step, m_preview.recordOf(m_id));
    m_bank->show(chain, step);
    m_response->setVisible(m_schema->category == Category::Filter);
    if (m_preview.upToDate())
        showDraw();
}

void StepForm::showDraw() {
    const Step& step = shownStep();
    const StepRecord* record = m_preview.recordOf(m_id);
    const Diagnostic* fault = m_preview.faultOf(m_id);
    for (std::size_t index = 0; index < m_editors.size(); ++index) {
        const std::string_view name = m_schema->parameters[index]->name;
        std::optional<Literal> value;
        if (record != nullptr) {
            const auto drawn = std::ranges::find(record->values, name, &DrawnValue::name);
            if (drawn != record->values.end())
                value = drawn->value;
        }
        m_editors[index]->showDrawn(value);
        m_editors[index]->setFaulty(fault != nullptr && fault->parameter == name);
    }
    m_band->showStep(step, record);
    m_bank->show(m_document.chain(), step);
    m_problem->setVisible(fault != nullptr);
    m_problem->setText(fault != nullptr ? causeText(*fault) : QString());
    if (!m_response->isHidden() && m_problem->isHidden() && m_engines.engine())
        m_response->measure(m_engines.engine(), step, m_clip.ready() ? m_clip.shape().rate : 48000,
                            m_preview.identity(), theme().step(m_document.colourIndex(m_id)));
}

} // namespace sonoloom::ui
