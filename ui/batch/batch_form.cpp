#include "ui/batch/batch_form.h"

#include "ui/batch/rate_menu.h"
#include "ui/look/controls.h"

#include <QCheckBox>
#include <QComboBox>
#include <QDoubleSpinBox>
#include <QFileDialog>
#include <QFormLayout>
#include <QLineEdit>
#include <QScopedValueRollback>
#include <QSpinBox>
#include <QToolButton>
#include <QWheelEvent>

#include <algorithm>

namespace sonoloom::ui {
namespace {

// Shows "5 s" and "2.5 s", and leaves the wheel to the panel.
class SecondsField final : public QDoubleSpinBox {
public:
    SecondsField(const QString& name, const QString& help, const QString& zero) {
        setNameAndHelp(this, name, help);
        setRange(0, BatchSettings::mostSeconds);
        setSuffix(tr(" s"));
        setSpecialValueText(zero);
        setButtonSymbols(NoButtons);
        setKeyboardTracking(false);
        setFocusPolicy(Qt::StrongFocus);
        setFixedWidth(fontMetrics().horizontalAdvance("3600 s") + 18);
        connect(this, &QDoubleSpinBox::editingFinished, this, &QWidget::clearFocus);
    }

protected:
    QString textFromValue(double value) const override {
        return locale().toString(value, 'f', QLocale::FloatingPointShortest).remove(locale().groupSeparator());
    }
    void wheelEvent(QWheelEvent* event) override { event->ignore(); }

    // A click would put the cursor into a word such as "Any", where no digit can be typed.
    void focusInEvent(QFocusEvent* event) override {
        QDoubleSpinBox::focusInEvent(event);
        QMetaObject::invokeMethod(this, &QDoubleSpinBox::selectAll, Qt::QueuedConnection);
    }
};

QLabel* fieldLabel(const QString& words) {
    return label(words, Tone::Muted);
}

QCheckBox* tickBox(const QString& name, const QString& help) {
    auto* box = new QCheckBox(name);
    setNameAndHelp(box, name, help);
    return box;
}

QSpinBox* countField(const QString& name, const QString& help, int most, const char* widest) {
    QSpinBox* box = spinBox(name, help, 1, most, 1);
    box->setFixedWidth(box->fontMetrics().horizontalAdvance(widest) + 14);
    return box;
}

} // namespace

BatchForm::BatchForm(BatchSettings& settings, ChainDocument& document, QWidget* cutControls) : m_settings(settings) {
    m_input = bind(textField(tr("Batch input"),
                             tr("A file, a folder with all that lies under it, or a data set: a table, Kaldi, NeMo, "
                                "lhotse or WebDataset."),
                             tr("A file, a folder or a data set")),
                   [](Values& values) -> Path& { return values.input; });
    QCheckBox* replay =
        bind(tickBox(tr("Replay"), tr("From is an earlier batch's manifest.jsonl, and its outputs are made again.")),
             [](Values& values) -> bool& { return values.replay; });
    QLineEdit* output =
        bind(textField(tr("Output folder"), tr("It also gets the chain, and a manifest with every draw."),
                       tr("A folder for the outputs")),
             [](Values& values) -> Path& { return values.outputFolder; });
    QCheckBox* overwrite =
        bind(tickBox(tr("Overwrite"), tr("Start afresh, and remove what an earlier job wrote there. Without this, a "
                                         "folder that holds results of another chain or seed is refused.")),
             [](Values& values) -> bool& { return values.overwrite; });
    for (QCheckBox* box : {replay, overwrite})
        box->setFixedWidth(fontMetrics().horizontalAdvance(overwrite->text()) + 26);

    QComboBox* format = bind(comboBox(tr("Format"), tr("Automatic is FLAC for FLAC input, else WAV."),
                                      {tr("Automatic"), "WAV", "FLAC", "Ogg Vorbis", "Opus", "MP3"}),
                             &Values::format, BatchSettings::formats);
    QComboBox* encoding =
        bind(comboBox(tr("Encoding"), tr("For WAV and FLAC. Integers clip at full scale; float does not."),
                      {tr("As the input"), tr("16-bit"), tr("24-bit"), tr("Float")}),
             &Values::encoding, BatchSettings::encodings);

    auto* rows = new QFormLayout(this);
    rows->setContentsMargins({});
    rows->setSpacing(4);
    rows->setHorizontalSpacing(8);
    rows->addRow(fieldLabel(tr("From")), row({{withBrowseButton(m_input, tr("Choose the input")), 1}, replay}, 4));
    rows->addRow(fieldLabel(tr("To")),
                 row({{withBrowseButton(output, tr("Choose the output folder")), 1}, overwrite}, 4));
    const int firstOfNewJob = rows->rowCount();
    rows->addRow(fieldLabel(tr("Format")), row({format, fieldLabel(tr("Encoding")), encoding,
                                                fieldLabel(tr("Sample rate")), makeRateMenu(document), nullptr}));
    rows->addRow(fieldLabel(tr("Copies")), segmentFields());
    const int cutRow = rows->rowCount();
    rows->addRow(fieldLabel({}), cutControls);
    rows->addRow(fieldLabel(tr("Pair")), labelFields());
    rows->addRow(fieldLabel(tr("Columns")), listFields());

    QSpinBox* shard =
        bind(countField(tr("Shard"), tr("Which part of the job to make here."), BatchSettings::mostShards, "000"),
             [](Values& values) -> int& { return values.shard.index; });
    QSpinBox* shards = bind(countField(tr("Shards"), tr("Into how many parts the job is split, for several machines."),
                                       BatchSettings::mostShards, "000"),
                            [](Values& values) -> int& { return values.shard.count; });
    m_shardFields = widgetOf(row({fieldLabel(tr("Shard")), shard, fieldLabel(tr("of")), shards}, 4));

    m_updates.emplace_back([this, rows, firstOfNewJob, cutRow](const Values& values) {
        const bool forList = m_inputIsList || !values.list.columns.empty() || !values.list.audioRoot.empty();
        for (int index = firstOfNewJob; index < rows->rowCount(); ++index)
            rows->setRowVisible(index, !values.replay && (index + 1 < rows->rowCount() || forList) &&
                                           (index != cutRow || values.segments.seconds > 0));
        m_shardFields->setEnabled(!values.replay);
    });
    // Showing a row shows all its fields, so those that hide themselves come after it.
    std::rotate(m_updates.begin(), m_updates.end() - 1, m_updates.end());
    connect(&settings, &BatchSettings::changed, this, &BatchForm::showValues);
    showValues();
}

QLayout* BatchForm::segmentFields() {
    constexpr double usualSeconds = 5;
    QSpinBox* copies = bind(countField(tr("Copies"), tr("How many differently drawn outputs each input gets."),
                                       BatchSettings::mostCopies, "0000"),
                            [](Values& values) -> int& { return values.copies; });
    const QString help = tr("Each longer input becomes several clips, with their own draws and labels.");
    QCheckBox* cuts = tickBox(tr("Cut into clips of"), help);
    auto* length = new SecondsField(tr("Segment"), help, {});
    length->setMinimum(0.01);
    length->setValue(usualSeconds);
    QDoubleSpinBox* hop =
        bind(new SecondsField(tr("Segment hop"), tr("A clip starts this often. Under their length, they overlap."),
                              tr("Length")),
             &Segmenting::hopSeconds);
    QDoubleSpinBox* shortest =
        bind(new SecondsField(tr("Shortest segment"), tr("A last clip that is shorter is dropped."), tr("Any")),
             &Segmenting::leastSeconds);
    QWidget* details = widgetOf(row({fieldLabel(tr("Hop")), hop, fieldLabel(tr("Shortest")), shortest}));
    // The form keeps its width when they appear.
    QSizePolicy policy = details->sizePolicy();
    policy.setRetainSizeWhenHidden(true);
    details->setSizePolicy(policy);

    const auto setLength = [this](double seconds) { edit([&](Values& values) { values.segments.seconds = seconds; }); };
    connect(cuts, &QCheckBox::toggled, this, [=](bool on) { setLength(on ? length->value() : 0); });
    connect(length, &QDoubleSpinBox::valueChanged, this, setLength);
    m_updates.emplace_back([=](const Values& values) {
        const double seconds = values.segments.seconds;
        cuts->setChecked(seconds > 0);
        details->setVisible(seconds > 0);
        if (seconds > 0 && seconds != length->value())
            length->setValue(seconds);
    });
    return row({copies, row({cuts, length}, 2, {6, 0, 0, 0}), details, nullptr});
}

QLayout* BatchForm::labelFields() {
    QLineEdit* pair = bind(textField(tr("Pair"),
                                     tr("A folder with the pair of each input, such as its clean version. It is kept "
                                        "in step and written beside the output."),
                                     tr("None")),
                           [](Values& values) -> Path& { return values.pair; });
    QCheckBox* moves =
        bind(tickBox(tr("Move labels"), tr("Time labels and captions follow the audio, and transcripts are copied.")),
             [](Values& values) -> bool& { return values.labels; });
    QLineEdit* path =
        bind(textField(tr("Labels"), tr("A file or a folder of labels, if they do not lie beside the clips."),
                       tr("Beside each clip")),
             [](Values& values) -> Path& { return values.labelPath; });
    QLayout* pairs = withBrowseButton(pair, tr("Choose the folder of pairs"));
    QWidget* source = widgetOf(withBrowseButton(path, tr("Choose the folder of labels")));
    m_updates.emplace_back([source](const Values& values) { source->setEnabled(values.labels); });
    return row({{pairs, 1}, moves, {source, 1}}, 4);
}

QLayout* BatchForm::listFields() {
    QLineEdit* columns = textField(
        tr("Columns"),
        tr("Which column is the path, id, start, end, duration, channel, weight, text, speaker or class, as in "
           "path=wav,start=onset. Add unit=ms or unit=samples if the times are not seconds."),
        tr("By their names"));
    const auto typed = [columns] { return exactBytes(columns->text().trimmed()); };
    connect(columns, &QLineEdit::textChanged, this,
            [this, typed] { edit([&](Values& values) { values.list.columns = typed(); }); });
    m_updates.emplace_back([=](const Values& values) {
        if (typed() != values.list.columns)
            columns->setText(text(values.list.columns));
    });
    m_audioRoot =
        bind(textField(tr("Audio root"), tr("The folder where the list's relative paths and $data_root start."),
                       tr("Beside the list")),
             [](Values& values) -> Path& { return values.list.audioRoot; });
    for (QLineEdit* field : {columns, m_audioRoot})
        connect(field, &QLineEdit::editingFinished, this, [this, field] {
            if (field->isModified())
                emit listOptionsEntered();
            field->setModified(false);
        });
    QCheckBox* keepSpeakers =
        bind(tickBox(tr("Keep speakers"),
                     tr("In a Kaldi data folder, all copies keep their speaker's id, as speaker recognition needs.")),
             [](Values& values) -> bool& { return values.list.keepSpeakers; });
    return row({{columns, 4},
                fieldLabel(tr("Audio root")),
                {withBrowseButton(m_audioRoot, tr("Choose the audio root")), 5},
                keepSpeakers});
}

QLineEdit* BatchForm::textField(const QString& name, const QString& help, const QString& whenEmpty) {
    auto* field = new QLineEdit;
    setNameAndHelp(field, name, help);
    field->setPlaceholderText(whenEmpty);
    connect(field, &QLineEdit::returnPressed, field, &QWidget::clearFocus);
    return field;
}

QLayout* BatchForm::withBrowseButton(QLineEdit* field, const QString& name) {
    QToolButton* browse = toolButton(Glyph::Folder, name, [this, field, name] {
        const QString start = pathText(pathFrom(field->text()).parent_path());
        const QString chosen = field == m_input && m_settings.values().replay
                                   ? QFileDialog::getOpenFileName(this, name, start, tr("Manifests (manifest*.jsonl)"))
                                   : QFileDialog::getExistingDirectory(this, name, start);
        if (chosen.isEmpty())
            return;
        field->setText(shortPathText(pathFrom(chosen)));
        if (field == m_audioRoot)
            emit listOptionsEntered();
    });
    return row({field, browse}, 2);
}

QLineEdit* BatchForm::bind(QLineEdit* field, const std::function<Path&(Values&)>& value) {
    connect(field, &QLineEdit::textChanged, this,
            [this, value](const QString& typed) { edit([&](Values& values) { value(values) = pathFrom(typed); }); });
    m_updates.emplace_back([=](Values& values) {
        if (pathFrom(field->text()) != value(values))
            field->setText(shortPathText(value(values)));
    });
    return field;
}

QCheckBox* BatchForm::bind(QCheckBox* box, const std::function<bool&(Values&)>& value) {
    connect(box, &QCheckBox::toggled, this,
            [this, value](bool on) { edit([&](Values& values) { value(values) = on; }); });
    m_updates.emplace_back([=](Values& values) { box->setChecked(value(values)); });
    return box;
}

QSpinBox* BatchForm::bind(QSpinBox* box, const std::function<int&(Values&)>& value) {
    connect(box, &QSpinBox::valueChanged, this,
            [this, value](int number) { edit([&](Values& values) { value(values) = number; }); });
    m_updates.emplace_back([=](Values& values) {
        if (box->value() != value(values))
            box->setValue(value(values));
    });
    return box;
}

QDoubleSpinBox* BatchForm::bind(QDoubleSpinBox* box, double Segmenting::*value) {
    connect(box, &QDoubleSpinBox::valueChanged, this,
            [this, value](double seconds) { edit([&](Values& values) { values.segments.*value = seconds; }); });
    m_updates.emplace_back([=](const Values& values) {
        if (box->value() != values.segments.*value)
            box->setValue(values.segments.*value);
    });
    return box;
}

// The menu's first entry stands for no choice.
template <class Choices>
QComboBox* BatchForm::bind(QComboBox* menu, std::optional<typename Choices::value_type> Values::*value,
                           Choices choices) {
    connect(menu, &QComboBox::currentIndexChanged, this, [this, value, choices](int index) {
        edit([&](Values& values) {
            values.*value = index > 0 ? std::optional(choices[std::size_t(index - 1)]) : std::nullopt;
        });
    });
    m_updates.emplace_back([=](const Values& values) {
        const auto& chosen = values.*value;
        menu->setCurrentIndex(chosen ? 1 + int(std::ranges::find(choices, *chosen) - choices.begin()) : 0);
    });
    return menu;
}

void BatchForm::edit(const std::function<void(Values&)>& change) {
    if (m_showing)
        return;
    Values values = m_settings.values();
    change(values);
    values.shard.index = std::min(values.shard.index, values.shard.count);
    if (values.segments.seconds > 0)
        values.segments.leastSeconds = std::min(values.segments.leastSeconds, values.segments.seconds);
    // A number over its limit may leave the values as they were, and its field must still go back.
    if (values == m_settings.values())
        showValues();
    else
        m_settings.setValues(std::move(values));
}

void BatchForm::showValues() {
    const QScopedValueRollback showing(m_showing, true);
    Values values = m_settings.values();
    for (const auto& update : m_updates)
        update(values);
}

void BatchForm::setInputIsList(bool isList) {
    m_inputIsList = isList;
    showValues();
}

} // namespace sonoloom::ui
