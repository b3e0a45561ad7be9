#include "ui/commands/dialogs.h"

#include "core/base/error.h"
#include "core/base/places.h"
#include "ui/look/controls.h"
#include "ui/model/engine_host.h"

#include <QAction>
#include <QCoreApplication>
#include <QDialogButtonBox>
#include <QFileDialog>
#include <QFormLayout>
#include <QKeySequence>
#include <QLabel>
#include <QLineEdit>
#include <QListWidget>
#include <QMenu>
#include <QMenuBar>
#include <QMessageBox>
#include <QPushButton>
#include <QScrollArea>
#include <QSpinBox>

namespace sonoloom::ui {
namespace {

QString tr(const char* words) {
    return QCoreApplication::translate("Dialogs", words);
}

std::optional<std::size_t> sizeIn(const QLineEdit* field) {
    try {
        return parseSize(field->text().toStdString());
    } catch (const UsageError&) {
        return std::nullopt;
    }
}

} // namespace

QDialogButtonBox* addButtons(QDialog& dialog, QDialogButtonBox::StandardButtons which) {
    auto* buttons = new QDialogButtonBox(which);
    QObject::connect(buttons, &QDialogButtonBox::accepted, &dialog, &QDialog::accept);
    QObject::connect(buttons, &QDialogButtonBox::rejected, &dialog, &QDialog::reject);
    dialog.layout()->addWidget(buttons);
    return buttons;
}

std::optional<Path> askSavePath(QWidget* parent, const QString& title, const Path& suggested,
                                const QStringList& filters) {
    QFileDialog dialog(parent, title, pathText(suggested.parent_path()));
    dialog.setAcceptMode(QFileDialog::AcceptSave);
    dialog.setNameFilters(filters);
    dialog.selectFile(pathText(suggested.filename()));
    const auto useSuffix = [&dialog](const QString& filter) {
        dialog.setDefaultSuffix(filter.section("*.", -1).chopped(1));
    };
    QObject::connect(&dialog, &QFileDialog::filterSelected, &dialog, useSuffix);
    useSuffix(filters.front());
    if (dialog.exec() != QDialog::Accepted)
        return std::nullopt;
    return pathFrom(dialog.selectedFiles().value(0));
}

std::optional<EngineOptions> askEngineOptions(QWidget* parent, EngineOptions options) {
    QDialog dialog(parent);
    dialog.setWindowTitle(tr("Memory and threads"));
    auto* memory = new QLineEdit(sizeText(options.memoryBytes));
    auto* gpuMemory = new QLineEdit(sizeText(options.gpuMemoryBytes));
    setNameAndHelp(memory, tr("Memory"), tr("The ceiling on the engine's pools and caches, all threads together."));
    setNameAndHelp(gpuMemory, tr("GPU memory"), tr("The ceiling on what the engine takes of a graphics card."));
    QSpinBox* threads = spinBox(tr("Threads"), tr("How many clips a batch works on at once. 0 is one for each core."),
                                0, mostThreads, options.threads);
    threads->setSpecialValueText(tr("One for each core (%1)").arg(usableCores()));
    QLabel* hint =
        paragraph(tr("Sizes from 1 MiB, such as 256 MiB or 2 GiB. They are ceilings: a job takes only what it needs, "
                     "and long files run in tiles to stay under them."));
    auto* form = new QFormLayout;
    for (QWidget* field : std::initializer_list<QWidget*>{memory, gpuMemory, threads})
        form->addRow(field->accessibleName(), field);
    dialog.setLayout(column({form, hint}, 10, {16, 16, 16, 12}));
    QPushButton* accept =
        addButtons(dialog, QDialogButtonBox::Ok | QDialogButtonBox::Cancel)->button(QDialogButtonBox::Ok);
    for (const QLineEdit* field : {memory, gpuMemory}) {
        QObject::connect(field, &QLineEdit::textChanged, &dialog, [=] {
            accept->setEnabled(sizeIn(memory).value_or(0) >= mebibyte && sizeIn(gpuMemory).value_or(0) >= mebibyte);
            setTone(hint, accept->isEnabled() ? Tone::Muted : Tone::Danger);
        });
    }
    dialog.setMinimumWidth(360);
    if (dialog.exec() != QDialog::Accepted)
        return std::nullopt;
    options.memoryBytes = sizeIn(memory).value_or(options.memoryBytes);
    options.gpuMemoryBytes = sizeIn(gpuMemory).value_or(options.gpuMemoryBytes);
    options.threads = threads->value();
    return options;
}

int ask(QWidget* parent, const QString& question, const QString& detail, const QStringList& answers) {
    QMessageBox box(QMessageBox::NoIcon, "Sonoloom", {}, QMessageBox::Cancel, parent);
    box.setTextFormat(Qt::PlainText);
    box.setText(question + "\n\n" + detail);
    QList<QAbstractButton*> buttons;
    for (const QString& answer : answers)
        buttons << box.addButton(answer, buttons.empty() ? QMessageBox::AcceptRole : QMessageBox::DestructiveRole);
    box.exec();
    return int(buttons.indexOf(box.clickedButton()));
}

void askWhich(QWidget* parent, const QString& question, const QStringList& entries, const QString& action,
              const std::function<void(int)>& choose) {
    auto* dialog = new QDialog(parent);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setWindowTitle(action);
    auto* list = new QListWidget;
    list->setAccessibleName(question);
    list->addItems(entries);
    list->setCurrentRow(0);
    dialog->setLayout(column({label(question), list}, 10, {16, 16, 16, 12}));
    addButtons(*dialog, QDialogButtonBox::Ok | QDialogButtonBox::Cancel)->button(QDialogButtonBox::Ok)->setText(action);
    QObject::connect(list, &QListWidget::doubleClicked, dialog, &QDialog::accept);
    QObject::connect(dialog, &QDialog::accepted, parent, [list, choose] { choose(std::max(list->currentRow(), 0)); });
    dialog->open();
}

void showKeySheet(QWidget* parent, const QMenuBar& menus) {
    QDialog dialog(parent);
    dialog.setWindowTitle(tr("Keys"));
    using Entries = QList<std::pair<QString, QString>>;
    QList<std::pair<QString, Entries>> sections;
    for (const QAction* top : menus.actions()) {
        Entries entries;
        for (const QAction* action : top->menu()->actions()) {
            if (!action->shortcut().isEmpty())
                entries.append({action->shortcut().toString(QKeySequence::NativeText), action->statusTip()});
        }
        sections.append({top->iconText(), entries});
    }
    sections.append({tr("On the waveform"),
                     {{tr("Click, Left, Right"), tr("Move the playhead")},
                      {tr("Drag, Shift+Right"), tr("Select")},
                      {tr("Wheel"), tr("Zoom; with Shift, scroll")},
                      {tr("1 to 8"), tr("Play one of the eight copies")}}});
    std::array<QFormLayout*, 3> forms{};
    QBoxLayout* columns = row({}, 32);
    for (QFormLayout*& form : forms) {
        columns->addLayout(form = new QFormLayout);
        form->setHorizontalSpacing(14);
        form->setVerticalSpacing(5);
    }
    for (const auto& [title, entries] : sections) {
        QFormLayout* form = std::ranges::min(forms, {}, &QFormLayout::rowCount);
        QLabel* caption = heading(title);
        caption->setContentsMargins(0, 8, 0, 0);
        form->addRow(caption);
        for (const auto& [keys, does] : entries)
            form->addRow(label(keys, Tone::Muted), label(does));
    }
    dialog.setLayout(column({columns}, 10, {20, 8, 20, 12}));
    addButtons(dialog, QDialogButtonBox::Close);
    dialog.exec();
}

void showGlossary(QWidget* parent, const QString& title, const QList<std::pair<QString, QString>>& entries) {
    QDialog dialog(parent);
    dialog.setWindowTitle(title);
    auto* form = new QFormLayout;
    form->setHorizontalSpacing(14);
    for (const auto& [term, meaning] : entries)
        form->addRow(heading(term), paragraph(meaning, Tone::Plain));
    dialog.setLayout(column({scrolling(widgetOf(form))}, 10, {12, 8, 12, 12}));
    addButtons(dialog, QDialogButtonBox::Close);
    dialog.resize(760, 620);
    dialog.exec();
}

void showAbout(QWidget* parent) {
    QMessageBox box(QMessageBox::NoIcon, tr("About Sonoloom"), {}, QMessageBox::Close, parent);
    box.setIconPixmap(applicationIcon().pixmap(72));
    box.setText("<h3>Sonoloom " + text(version()) + "</h3>");
    box.setInformativeText(tr("A workbench for audio data augmentation: design a random chain by ear, see what it "
                              "costs, and run it on a data set.\n\n"
                              "The source is under the MIT licence. This program is built with Qt, QCustomPlot, FFTW, "
                              "PortAudio and libsndfile, and "
                              "so falls under the GNU General Public License, version 3."));
    box.exec();
}

} // namespace sonoloom::ui
