#include "ui/chain/parameter_editor.h"

#include "core/chain/chain_rules.h"
#include "core/chain/phrase.h"
#include "ui/chain/range_slider.h"
#include "ui/look/controls.h"
#include "ui/look/theme.h"

#include <QAction>
#include <QCheckBox>
#include <QComboBox>
#include <QFileDialog>
#include <QKeyEvent>
#include <QLabel>
#include <QLineEdit>
#include <QMenu>
#include <QMouseEvent>
#include <QPoint>
#include <QPushButton>
#include <QSizePolicy>
#include <QString>
#include <QStringList>
#include <QToolButton>
#include <QToolTip>

#include <cmath>

namespace sonoloom::ui {
namespace {

using Form = Setting::Form;
using Kind = Parameter::Kind;

// Taking the last entry off a list leaves a separator and a space, which are no entry.
QStringList entriesTyped(const QString& typed, QChar separator) {
    QStringList entries;
    for (const QString& entry : typed.split(separator))
        entries << entry.trimmed();
    entries.removeAll(QString());
    return entries;
}

// A menu that stays open while its entries are ticked.
class Checklist final : public QMenu {
public:
    using QMenu::QMenu;

protected:
    void mouseReleaseEvent(QMouseEvent* event) override {
        if (QAction* entry = actionAt(event->position().toPoint()); entry != nullptr && entry == activeAction())
            entry->trigger();
        else
            QMenu::mouseReleaseEvent(event);
    }

    void keyPressEvent(QKeyEvent* event) override {
        if (event->key() == Qt::Key_Space && activeAction() != nullptr)
            activeAction()->trigger();
        else
            QMenu::keyPressEvent(event);
    }
};

// The top row of most editors: the label, the drawn value and the choice of form. A subclass adds its controls.
class LabelledEditor : public ParameterEditor {
public:
    void showDrawn(const std::optional<Literal>& value) override {
        const bool random = m_setting.form != Form::Fixed;
        m_drawn->setText(value && random ? tr("drew %1").arg(valueText(&m_parameter, *value)) : QString());
    }

    void setFaulty(bool faulty) override { setTone(m_label, faulty ? Tone::Danger : Tone::Plain); }

protected:
    LabelledEditor(const Parameter& parameter, const std::vector<Form>& forms)
        : m_parameter(parameter), m_name(text(parameter.label)), m_help(text(parameter.help)) {
        m_label->setToolTip(plainTip(m_help));
        m_drawn->setFont(smallFont());
        m_top->insertSpacing(1, 8);
        setLayout(column({m_top}));
        if (forms.empty())
            return;
        m_form = comboBox(tr("%1: form").arg(m_name),
                          tr("Fixed: one value.\nRange: any value between two.\nChoice: one of a list, at random.\n"
                             "Each: the entries of a list in turn, one for each copy."),
                          {}, true);
        for (const Form form : forms)
            m_form->addItem(QStringList{tr("Fixed"), tr("Range"), tr("Choice"), tr("Each")}.at(int(form)), int(form));
        m_top->addWidget(m_form);
        connect(m_form, &QComboBox::activated, this,
                [this] { emit edited(inForm(Form(m_form->currentData().toInt()))); });
    }

    virtual Setting inForm(Form form) const {
        return form == Form::Fixed ? Setting::fixed(m_setting.values.front()) : Setting{form, m_setting.values};
    }

    void keep(const Setting& setting) {
        m_setting = setting;
        if (m_form != nullptr)
            m_form->setCurrentIndex(m_form->findData(int(setting.form)));
    }

    void addControls(QLayout* controls) { static_cast<QBoxLayout*>(layout())->addLayout(controls); }

    const Parameter& m_parameter;
    QString m_name;
    QString m_help;
    Setting m_setting;
    QLabel* m_label = label(m_name);
    ElidedLabel* m_drawn = new ElidedLabel;
    QBoxLayout* m_top = row({m_label, m_drawn}, 0);

private:
    QComboBox* m_form = nullptr;
};

class NumberEditor final : public LabelledEditor {
public:
    NumberEditor(const Parameter& parameter, const Setting& initial)
        : LabelledEditor(parameter, parameter.kind == Kind::Range
                                        ? std::vector{Form::Fixed, Form::Interval, Form::Choice, Form::Each}
                                        : std::vector<Form>()),
          m_slider(new RangeSlider(parameter)) {
        const QString help = m_help + '\n' + accepted();
        m_low = committingField(tr("%1: least").arg(m_name), help,
                                [this](const QString& typed) { acceptEnd(m_low, typed); });
        m_high = committingField(m_name, help, [this](const QString& typed) { acceptEnd(m_high, typed); });
        m_list =
            committingField(tr("%1: values").arg(m_name), tr("Values with commas between them.") + '\n' + accepted(),
                            [this](const QString& typed) { acceptList(typed); });
        for (QLineEdit* end : {m_low, m_high}) {
            end->setAlignment(Qt::AlignRight);
            end->setFixedWidth(fontMetrics().horizontalAdvance(parameter.unit == Unit::DecibelPerOctave ? "-0.00 dB/oct"
                                                                                                        : "00000 Hz") +
                               18);
        }
        setNameAndHelp(m_slider, tr("%1: slider").arg(m_name),
                       m_help + '\n' +
                           tr("Double-click resets it. Left and Right move a handle; Up and Down pick one."));
        m_hearLow = toolButton(Glyph::HearLow, tr("Hear the least %1").arg(m_name.toLower()),
                               [this] { emit auditioned(ends().low); });
        m_hearHigh = toolButton(Glyph::HearHigh, tr("Hear the greatest %1").arg(m_name.toLower()),
                                [this] { emit auditioned(ends().high); });
        for (QToolButton* hear : {m_hearLow, m_hearHigh}) {
            hear->setFixedSize(22, 22);
            m_top->insertWidget(std::max(m_top->count() - 1, 3), hear);
        }
        if (parameter.kind != Kind::Number) {
            addControls(row({m_low, m_slider, m_high, m_list}, 4));
        } else {
            m_drawn->hide();
            m_label->setMinimumWidth(m_low->width() - 4);
            for (QWidget* control : std::initializer_list<QWidget*>{m_low, m_slider, m_high, m_list})
                m_top->addWidget(control, control == m_slider ? 1 : 0);
            m_top->insertSpacing(m_top->indexOf(m_high), 4);
        }
        connect(m_slider, &RangeSlider::grabbed, this, &ParameterEditor::gestureBegan);
        connect(m_slider, &RangeSlider::released, this, &ParameterEditor::gestureEnded);
        connect(m_slider, &RangeSlider::moved, this, [this](Interval values) { emit edited(withEnds(values)); });
        connect(m_slider, &RangeSlider::resetRequested, this, [this, initial] { emit edited(initial); });
    }

    void showSetting(const Setting& setting, const QColor& colour, const Path& /*folder*/) override {
        keep(setting);
        const bool listed = setting.form == Form::Choice || setting.form == Form::Each;
        m_low->setVisible(setting.form == Form::Interval);
        m_slider->setVisible(!listed);
        m_high->setVisible(!listed);
        m_list->setVisible(listed);
        for (QToolButton* hear : {m_hearLow, m_hearHigh})
            hear->setVisible(m_parameter.kind == Kind::Range && setting.form != Form::Fixed);
        m_slider->setValues(ends(), setting.form == Form::Interval, colour);
        showText(m_low, valueText(&m_parameter, ends().low));
        showText(m_high, valueText(&m_parameter, ends().high));
        QStringList entries;
        // Every digit that was typed, and the unit if it is not the chain file's.
        const ShownUnit unit = shownUnitOf(m_parameter);
        for (const Literal& value : setting.values) {
            const QString number = QString::number(std::get<double>(value) * unit.scale, 'g', 12);
            entries << text(withSymbol(number.toStdString(), unit.scale != 1 ? unit.symbol : ""));
        }
        showText(m_list, entries.join(", "));
        m_colour = colour;
    }

    void showDrawn(const std::optional<Literal>& value) override {
        LabelledEditor::showDrawn(value);
        const double* number = value ? std::get_if<double>(&*value) : nullptr;
        m_slider->setMark(number != nullptr ? std::optional(*number) : std::nullopt);
    }

private:
    QString accepted() const {
        return tr("From %1 to %2.")
            .arg(valueText(&m_parameter, m_parameter.limits.low), valueText(&m_parameter, m_parameter.limits.high));
    }

    Interval ends() const {
        const auto [low, high] = std::ranges::minmax(m_setting.values);
        return {std::get<double>(low), std::get<double>(high)};
    }

    Setting withEnds(Interval values) const {
        return m_setting.form == Form::Interval ? Setting::between(values.low, values.high)
                                                : Setting::fixed(values.high);
    }

    double onGrid(double value) const {
        return m_parameter.multipleOf > 0 ? std::round(value / m_parameter.multipleOf) * m_parameter.multipleOf : value;
    }

    Setting inForm(Form form) const override {
        if (form == Form::Interval)
            return Setting::between(ends().low, ends().high);
        if (form == Form::Fixed && m_setting.form == Form::Interval)
            return Setting::fixed(
                std::clamp(onGrid(numberText((ends().low + ends().high) / 2).toDouble()), ends().low, ends().high));
        return LabelledEditor::inForm(form);
    }

    std::optional<double> read(QLineEdit* edit, const QString& typed) {
        const std::optional<double> value = parseNumber(typed, m_parameter);
        if (value && onGrid(*value) >= m_parameter.limits.low && onGrid(*value) <= m_parameter.limits.high)
            return onGrid(*value);
        refuseText(edit, typed, accepted());
        return std::nullopt;
    }

    void acceptEnd(QLineEdit* edit, const QString& typed) {
        if (const std::optional<double> value = read(edit, typed))
            emit edited(withEnds(edit == m_low ? Interval{*value, std::max(*value, ends().high)}
                                               : Interval{std::min(*value, ends().low), *value}));
        showSetting(Setting(m_setting), m_colour, {});
    }

    void acceptList(const QString& typed) {
        Setting setting{m_setting.form};
        const QStringList entries = entriesTyped(typed, typed.contains(';') ? ';' : ',');
        for (const QString& entry : entries) {
            if (const std::optional<double> value = read(m_list, entry))
                setting.values.emplace_back(*value);
        }
        if (!entries.empty() && setting.values.size() == std::size_t(entries.size()))
            emit edited(setting);
        showSetting(Setting(m_setting), m_colour, {});
    }

    RangeSlider* m_slider;
    QLineEdit* m_low = nullptr;
    QLineEdit* m_high = nullptr; // It also holds a fixed value.
    QLineEdit* m_list = nullptr;
    QToolButton* m_hearLow = nullptr;
    QToolButton* m_hearHigh = nullptr;
    QColor m_colour;
};

class OptionEditor final : public LabelledEditor {
public:
    explicit OptionEditor(const Parameter& parameter)
        : LabelledEditor(parameter, {Form::Fixed, Form::Choice, Form::Each}), m_one(comboBox(m_name, m_help, {})),
          m_several(button(tr("%1: values").arg(m_name), m_help, {})) {
        m_several->setMenu(new Checklist(m_several));
        m_several->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
        for (const std::string_view option : parameter.options) {
            const Literal value = std::string(option);
            m_one->addItem(valueText(&parameter, value), text(option));
            m_several->menu()
                ->addAction(valueText(&parameter, value), this, [this, value] { toggle(value); })
                ->setCheckable(true);
        }
        connect(m_one, &QComboBox::activated, this,
                [this] { emit edited(Setting::fixed(m_one->currentData().toString().toStdString())); });
        addControls(row({m_one, m_several}));
    }

    void showSetting(const Setting& setting, const QColor& /*colour*/, const Path& /*folder*/) override {
        keep(setting);
        m_one->setVisible(setting.form == Form::Fixed);
        m_several->setVisible(setting.form != Form::Fixed);
        m_one->setCurrentIndex(m_one->findData(text(std::get<std::string>(setting.values.front()))));
        QStringList chosen;
        for (const Literal& value : setting.values)
            chosen << valueText(&m_parameter, value);
        m_several->setText(chosen.join(", "));
        for (QAction* action : m_several->menu()->actions())
            action->setChecked(chosen.contains(action->text()));
    }

private:
    void toggle(const Literal& value) {
        Setting setting = m_setting;
        if (std::erase(setting.values, value) == 0 || setting.values.empty())
            setting.values.push_back(value);
        showSetting(setting, {}, {});
        emit edited(setting);
    }

    QComboBox* m_one;
    QPushButton* m_several;
};

class PathsEditor final : public LabelledEditor {
public:
    explicit PathsEditor(const Parameter& parameter) : LabelledEditor(parameter, {}) {
        m_paths = committingField(m_name, m_help + '\n' + tr("Semicolons go between several paths."),
                                  [this](const QString& typed) {
                                      Setting setting;
                                      for (const QString& path : entriesTyped(typed, ';'))
                                          setting.values.emplace_back(path.toStdString());
                                      emit edited(setting);
                                  });
        m_paths->setPlaceholderText(tr("A folder or files of sounds"));
        m_top->setContentsMargins(0, 3, 0, 3);
        addControls(row({m_paths, toolButton(Glyph::Folder, tr("Choose a folder"), [this] { choose(false); }),
                         toolButton(Glyph::File, tr("Choose files"), [this] { choose(true); })},
                        2));
    }

    void showSetting(const Setting& setting, const QColor& /*colour*/, const Path& folder) override {
        keep(setting);
        m_folder = folder;
        QStringList paths;
        for (const Literal& value : setting.values)
            paths << text(std::get<std::string>(value));
        showText(m_paths, paths.join("; "));
    }

private:
    void choose(bool files) {
        if (const std::optional<Setting> chosen = chooseSounds(this, m_parameter, m_folder, files))
            emit edited(*chosen);
    }

    QLineEdit* m_paths = nullptr;
    Path m_folder;
};

class TextEditor final : public LabelledEditor {
public:
    explicit TextEditor(const Parameter& parameter) : LabelledEditor(parameter, {}) {
        m_field = committingField(m_name, m_help, [this](const QString& typed) {
            emit edited(Setting::fixed(typed.trimmed().toStdString()));
        });
        if (mayBeEmpty(parameter))
            m_field->setPlaceholderText(tr("None"));
        m_top->addWidget(m_field, 3);
    }

    void showSetting(const Setting& setting, const QColor& /*colour*/, const Path& /*folder*/) override {
        showText(m_field, text(std::get<std::string>(setting.values.front())));
    }

private:
    QLineEdit* m_field = nullptr;
};

class FlagEditor final : public ParameterEditor {
public:
    explicit FlagEditor(const Parameter& parameter) : m_box(new QCheckBox(text(parameter.label))) {
        setNameAndHelp(m_box, text(parameter.label), text(parameter.help));
        setLayout(column({m_box}, 0, {0, 2, 0, 0}));
        connect(m_box, &QCheckBox::clicked, this, [this](bool on) { emit edited(Setting::fixed(on)); });
    }

    void showSetting(const Setting& setting, const QColor& /*colour*/, const Path& /*folder*/) override {
        m_box->setChecked(std::get<bool>(setting.values.front()));
    }

private:
    QCheckBox* m_box;
};

} // namespace

ParameterEditor* ParameterEditor::create(const Parameter& parameter, const Setting& initial) {
    switch (parameter.kind) {
    case Kind::Flag:
        return new FlagEditor(parameter);
    case Kind::Option:
        return new OptionEditor(parameter);
    case Kind::Paths:
        return new PathsEditor(parameter);
    case Kind::Text:
        return new TextEditor(parameter);
    case Kind::Bounds:
    case Kind::Range:
    case Kind::Number:
        break;
    }
    return new NumberEditor(parameter, initial);
}

QLineEdit* committingField(const QString& name, const QString& help, const std::function<void(const QString&)>& typed) {
    auto* edit = new QLineEdit;
    setNameAndHelp(edit, name, help);
    QObject::connect(edit, &QLineEdit::editingFinished, edit, [edit, typed] {
        if (!edit->isModified())
            return;
        edit->setModified(false);
        typed(edit->text());
    });
    QObject::connect(edit, &QLineEdit::returnPressed, edit, &QWidget::clearFocus, Qt::QueuedConnection);
    return edit;
}

void showText(QLineEdit* edit, const QString& words) {
    if (edit->isModified() || edit->text() == words)
        return;
    edit->setText(words);
    edit->setCursorPosition(0);
}

void refuseText(QLineEdit* edit, const QString& typed, const QString& accepted) {
    QToolTip::showText(edit->mapToGlobal(QPoint(0, edit->height() / 2)),
                       plainTip(ParameterEditor::tr("\"%1\" is not accepted.").arg(typed.trimmed()) + ' ' + accepted),
                       edit);
}

std::optional<Setting> chooseSounds(QWidget* parent, const Parameter& parameter, const Path& start, bool files) {
    const QString title = text(parameter.label);
    const QStringList chosen = files ? QFileDialog::getOpenFileNames(parent, title, pathText(start))
                                     : QStringList{QFileDialog::getExistingDirectory(parent, title, pathText(start))};
    if (chosen.value(0).isEmpty())
        return std::nullopt;
    Setting setting;
    for (const QString& path : chosen)
        setting.values.emplace_back(path.toStdString());
    return setting;
}

} // namespace sonoloom::ui
