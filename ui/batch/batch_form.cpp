#include "ui/batch/batch_form.h"

#include "core/base/places.h"

#include <QCheckBox>
#include <QComboBox>
#include <QDoubleSpinBox>
#include <QFileDialog>
#include <QFormLayout>
#include <QLineEdit>
#include <QSpinBox>
#include <QToolButton>

namespace sonoloom::ui {

BatchForm::BatchForm(ChainDocument& document)
    : m_document(document),
      m_input(pathField(tr("Batch input"), tr("A file, a folder with all that lies under it, or a data set: a table, "
                                              "Kaldi, NeMo, lhotse or WebDataset."))),
      m_output(pathField(tr("Output folder"), tr("It also gets the chain, and a manifest with every draw."))),
      m_copies(spinBox(tr("Copies"), tr("How many differently drawn outputs each input gets."), 1, 100'000, 1)),
      m_format(comboBox(tr("Format"), tr("Automatic is FLAC for FLAC input, else WAV."),
                        {tr("Automatic"), "WAV", "FLAC", "Ogg Vorbis", "Opus", "MP3"})),
      m_encoding(comboBox(tr("Encoding"), tr("For WAV and FLAC. Integers clip at full scale; float does not."),
                          {tr("As the input"), tr("16-bit"), tr("24-bit"), tr("Float")})),
      m_overwrite(new QCheckBox(tr("Overwrite"))), m_labels(new QCheckBox(tr("Move labels"))),
      m_labelPath(pathField(tr("Labels"), tr("A file or a folder of labels, if they do not lie beside the clips."))),
      m_pair(pathField(tr("Pair"), tr("A folder with the pair of each input, such as its clean version. It is kept "
                                      "in step and written beside the output."))),
      m_segment(spinBox(tr("Segment"),
                        tr("Cut longer inputs into clips of at most this many seconds. 0 leaves them whole."), 0,
                        86'400, 0)),
      m_hop(secondsField(tr("Segment hop"), tr("A segment starts this often. Under their length, they overlap."),
                         tr("Length"))),
      m_shortest(secondsField(tr("Shortest segment"), tr("A last segment that is shorter is dropped."), tr("Any"))),
      m_shard(spinBox(tr("Shard"), tr("Which part of the job to make here."), 1, 1, 1)),
      m_shards(spinBox(tr("Shards"), tr("Into how many parts the job is split, for several machines."), 1, 10'000, 1)),
      m_replay(new QCheckBox(tr("Replay"))),
      m_columns(pathField(
          tr("Columns"),
          tr("Which column is the path, id, start, end, duration, channel, weight, text, speaker or class, as in "
             "path=wav,start=onset. Add unit=ms or unit=samples if the times are not seconds."))),
      m_audioRoot(pathField(tr("Audio root"), tr("The folder where the list's relative paths and $data_root start."))),
      m_keepSpeakers(new QCheckBox(tr("Keep speakers"))), m_rows(new QFormLayout(this)) {
    setNameAndHelp(m_keepSpeakers, tr("Keep speakers"),
                   tr("In a Kaldi data folder, all copies keep their speaker's id, as speaker recognition needs."));
    m_columns->setPlaceholderText(tr("By their names"));
    m_audioRoot->setPlaceholderText(tr("Beside the list"));
    setNameAndHelp(m_replay, tr("Replay"),
                   tr("From is an earlier batch's manifest.jsonl, and its outputs are made again."));
    setNameAndHelp(m_labels, tr("Move labels"),
                   tr("Time labels and captions follow the audio, and transcripts are copied."));
    m_labelPath->setPlaceholderText(tr("Beside each clip"));
    m_input->setMinimumWidth(fontMetrics().horizontalAdvance("~/speech-augmented") + 40);
    m_pair->setPlaceholderText(tr("None"));
    m_segment->setSpecialValueText(tr("Whole"));
    m_segment->setSuffix(tr(" s"));
    setNameAndHelp(
        m_overwrite, tr("Overwrite"),
        tr("Start afresh, and remove what an earlier job wrote there. Without this, a folder that holds results "
           "of another chain or seed is refused."));

    QFormLayout* form = m_rows;
    form->setContentsMargins({});
    form->setSpacing(4);
    form->setHorizontalSpacing(8);
    QToolButton* browseLabels = browseButton(m_labelPath, tr("Choose the folder of labels"));
    QToolButton* browsePair = browseButton(m_pair, tr("Choose the folder of pairs"));
    form->addRow(label(tr("From"), Tone::Muted),
                 row({m_input, browseButton(m_input, tr("Choose the input")), m_replay}, 2));
    QToolButton* browseRoot = browseButton(m_audioRoot, tr("Choose the audio root"));
    form->addRow(label(tr("Columns"), Tone::Muted), row({m_columns}, 2));
    form->addRow(label(tr("Audio root"), Tone::Muted), row({m_audioRoot, browseRoot}, 2));
    form->addRow(label(tr("To"), Tone::Muted),
                 row({m_output, browseButton(m_output, tr("Choose the output folder")), m_overwrite}, 2));
    form->addRow(label(tr("Copies"), Tone::Muted), row({m_copies, m_format, m_encoding, nullptr}, 4));
    form->addRow(
        label(tr("Segment"), Tone::Muted),
        row({m_segment, label(tr("Shard"), Tone::Muted), m_shard, label(tr("of"), Tone::Muted), m_shards, nullptr}, 8));
    form->addRow(label(tr("Hop"), Tone::Muted),
                 row({m_hop, label(tr("Shortest"), Tone::Muted), m_shortest, nullptr}, 8));
    form->addRow(label(tr("Labels"), Tone::Muted), row({m_labelPath, browseLabels, m_labels}, 2));
    form->addRow(label(tr("Pair"), Tone::Muted), row({m_pair, browsePair}, 2));
    form->addRow(label(tr("Kaldi"), Tone::Muted), row({m_keepSpeakers}, 2));

    const auto enableControls = [this, browseLabels, browsePair] {
        const bool fresh = !m_replay->isChecked();
        for (QWidget* control : std::initializer_list<QWidget*>{m_copies, m_format, m_encoding, m_segment, m_labels,
                                                                m_pair, browsePair, m_shard, m_shards})
            control->setEnabled(fresh);
        m_labelPath->setEnabled(fresh && m_labels->isChecked());
        browseLabels->setEnabled(m_labelPath->isEnabled());
        showRowsThatApply();
    };
    enableControls();
    connect(this, &BatchForm::changed, this, enableControls);
    connect(m_shards, &QSpinBox::valueChanged, m_shard, &QSpinBox::setMaximum);
    for (QSpinBox* box : {m_copies, m_segment, m_shard, m_shards}) {
        box->setFixedWidth(fontMetrics().horizontalAdvance(tr("Whole")) + 20);
        connect(box, &QSpinBox::valueChanged, this, &BatchForm::changed);
    }
    for (QCheckBox* box : {m_overwrite, m_labels, m_replay}) {
        box->setFixedWidth(fontMetrics().horizontalAdvance(m_labels->text()) + 24);
        connect(box, &QCheckBox::toggled, this, &BatchForm::changed);
    }
    connect(m_keepSpeakers, &QCheckBox::toggled, this, &BatchForm::changed);
    connect(m_segment, &QSpinBox::valueChanged, m_shortest, &QDoubleSpinBox::setMaximum);
    for (QLineEdit* field : {m_columns, m_audioRoot})
        connect(field, &QLineEdit::editingFinished, this, [this, field] {
            if (field->isModified())
                emit listOptionsEntered();
            field->setModified(false);
        });
    for (QComboBox* box : {m_format, m_encoding})
        connect(box, &QComboBox::currentIndexChanged, this, &BatchForm::changed);
}

void BatchForm::showRowsThatApply() {
    const bool fresh = !m_replay->isChecked();
    const bool forList = m_inputIsList || !m_columns->text().isEmpty() || !m_audioRoot->text().isEmpty();
    for (int index = 0; index < m_rows->rowCount(); ++index) {
        const QWidget* first = m_rows->itemAt(index, QFormLayout::FieldRole)->layout()->itemAt(0)->widget();
        if (first == m_columns || first == m_audioRoot || first == m_keepSpeakers || first == m_hop)
            m_rows->setRowVisible(index, fresh && (first == m_hop ? m_segment->value() > 0 : forList));
    }
}

void BatchForm::setInputIsList(bool isList) {
    m_inputIsList = isList;
    showRowsThatApply();
}

QDoubleSpinBox* BatchForm::secondsField(const QString& name, const QString& help, const QString& zero) {
    auto* field = new QDoubleSpinBox;
    setNameAndHelp(field, name, help);
    field->setRange(0, 86'400);
    field->setSuffix(tr(" s"));
    field->setSpecialValueText(zero);
    field->setButtonSymbols(QAbstractSpinBox::NoButtons);
    field->setFixedWidth(fontMetrics().horizontalAdvance("3600.00 s") + 16);
    connect(field, &QDoubleSpinBox::valueChanged, this, &BatchForm::changed);
    return field;
}

QLineEdit* BatchForm::pathField(const QString& name, const QString& help) {
    auto* field = new QLineEdit;
    setNameAndHelp(field, name, help);
    connect(field, &QLineEdit::textChanged, this, &BatchForm::changed);
    connect(field, &QLineEdit::returnPressed, field, &QWidget::clearFocus);
    return field;
}

QToolButton* BatchForm::browseButton(QLineEdit* field, const QString& name) {
    return toolButton(Glyph::Folder, name, [this, field, name] {
        const QString start = pathText(pathFrom(field->text()).parent_path());
        const QString chosen = field == m_input && m_replay->isChecked()
                                   ? QFileDialog::getOpenFileName(this, name, start, tr("Manifests (manifest*.jsonl)"))
                                   : QFileDialog::getExistingDirectory(this, name, start);
        if (chosen.isEmpty())
            return;
        field->setText(shortPathText(pathFrom(chosen)));
        if (field == m_audioRoot)
            emit listOptionsEntered();
    });
}

void BatchForm::suggestFolders(const ClipRef& clip) {
    suggest(clip.root, clip.root / clip.key == clip.file ? clip.root.filename() : clip.root.stem(), clip.list);
}

void BatchForm::suggestList(const Path& list) {
    suggest(list, list.stem(), {});
    setInputIsList(true);
}

// An input that the user has typed keeps the output folder that goes with it.
void BatchForm::suggest(const Path& input, const Path& name, const ListOptions& list) {
    const bool wasTyped = list != ListOptions() && absolutePath(pathFrom(m_input->text())).lexically_normal() == input;
    if (input.empty() || std::exchange(m_suggestedFor, input) == input || wasTyped)
        return;
    const bool demo = pathText(input).startsWith(pathText(resourceFolder()));
    m_input->setText(shortPathText(input));
    m_output->setText(shortPathText((demo ? pathFrom("~") : input.parent_path()) / (name.string() + "-augmented")));
    m_columns->setText(text(list.columns));
    m_audioRoot->setText(list.audioRoot.empty() ? QString() : shortPathText(list.audioRoot));
}

BatchRequest BatchForm::job() const {
    BatchRequest job;
    job.replay = m_replay->isChecked();
    job.shard = {m_shard->value(), m_shards->value()};
    job.chain = m_document.chain();
    job.seed = m_document.seed();
    job.input = pathFrom(m_input->text());
    job.outputFolder = pathFrom(m_output->text());
    job.copies = m_copies->value();
    if (m_segment->value() > 0)
        job.segments = {
            .seconds = double(m_segment->value()), .hopSeconds = m_hop->value(), .leastSeconds = m_shortest->value()};
    job.list = {.columns = exactBytes(m_columns->text().trimmed()),
                .audioRoot = pathFrom(m_audioRoot->text()),
                .keepSpeakers = m_keepSpeakers->isChecked()};
    job.labels = m_labels->isChecked();
    job.labelPath = job.labels ? pathFrom(m_labelPath->text()) : Path();
    job.pair = pathFrom(m_pair->text());
    job.overwrite = m_overwrite->isChecked();
    if (const int format = m_format->currentIndex(); format > 0)
        job.format = std::array{Container::Wav, Container::Flac, Container::Ogg, Container::Opus,
                                Container::Mp3}[std::size_t(format - 1)];
    if (const int encoding = m_encoding->currentIndex(); encoding > 0)
        job.encoding = std::array{Encoding::Pcm16, Encoding::Pcm24, Encoding::Float}[std::size_t(encoding - 1)];
    return job;
}

} // namespace sonoloom::ui
