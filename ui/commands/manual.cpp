#include "ui/commands/manual.h"

#include "core/base/places.h"
#include "ui/look/controls.h"
#include "ui/look/theme.h"
#include "ui/model/wording.h"

#include <QAbstractTextDocumentLayout>
#include <QDesktopServices>
#include <QDialog>
#include <QDir>
#include <QFile>
#include <QFileInfo>
#include <QImage>
#include <QLineEdit>
#include <QListWidget>
#include <QRegularExpression>
#include <QScrollBar>
#include <QSignalBlocker>
#include <QTextBlock>
#include <QTextBrowser>
#include <QTextTable>
#include <QToolButton>
#include <QUrl>

namespace sonoloom::ui {
namespace {

constexpr const char* firstPage = "workbench.md";
constexpr int pictureWidth = 700;

// share/doc/sonoloom beside share/sonoloom, or in the source tree docs beside resources.
QDir manualFolder() {
    const QDir parent(pathText(resourceFolder().parent_path()));
    return parent.filePath(parent.exists("doc/sonoloom") ? "doc/sonoloom" : "docs");
}

// The name that a link gives a heading.
QString anchorOf(const QString& heading) {
    static const QRegularExpression punctuation(R"([^\w\- ])");
    return heading.toLower().remove(punctuation).replace(' ', '-');
}

// Each line of code is a block of its own, so only the language tells where one listing ends and the next begins.
void setCodeApart(const QTextBlock& line) {
    const auto languageOf = [](const QTextBlock& block) {
        return block.blockFormat().property(QTextFormat::BlockCodeLanguage);
    };
    QTextBlockFormat format;
    format.setBackground(theme().raised);
    format.setTopMargin(languageOf(line) == languageOf(line.previous()) ? 0 : 8);
    format.setBottomMargin(languageOf(line) == languageOf(line.next()) ? 0 : 8);
    QTextCursor(line).mergeBlockFormat(format);
}

class ManualPage final : public QTextBrowser {
public:
    ManualPage() {
        setAccessibleName(tr("Page"));
        setOpenLinks(false);
        connect(this, &QTextBrowser::anchorClicked, this, [this](const QUrl& link) {
            const QUrl target = source().resolved(link);
            if (target.isLocalFile() && target.path().endsWith(".md") && QFile::exists(target.toLocalFile()))
                setSource(target);
            else
                QDesktopServices::openUrl(target);
        });
        connect(this, &QTextBrowser::sourceChanged, this, &ManualPage::finishPage);
    }

    QVariant loadResource(int type, const QUrl& name) override {
        if (type != QTextDocument::ImageResource)
            return QTextBrowser::loadResource(type, name);
        QImage picture(source().resolved(name).toLocalFile());
        if (picture.width() > pictureWidth) {
            picture.convertTo(QImage::Format_RGB32);
            picture = picture.scaledToWidth(int(pictureWidth * devicePixelRatio()), Qt::SmoothTransformation);
            picture.setDevicePixelRatio(devicePixelRatio());
        }
        return picture;
    }

private:
    // Qt gives Markdown's headings no anchors, its tables no room and its links a colour of its own.
    void finishPage(const QUrl& page) {
        QTextCursor cursor(document());
        cursor.beginEditBlock();
        document()->setDocumentMargin(16);
        for (QTextFrame* frame : document()->rootFrame()->childFrames()) {
            if (auto* table = qobject_cast<QTextTable*>(frame)) {
                QTextTableFormat format = table->format();
                format.setCellPadding(4);
                format.setBorderCollapse(true);
                format.setBorder(1);
                format.setBorderBrush(theme().line);
                table->setFormat(format);
            }
        }
        QTextBlock wanted;
        QTextCharFormat link;
        link.setForeground(theme().accent);
        for (QTextBlock block = document()->begin(); block.isValid(); block = block.next()) {
            for (const QTextLayout::FormatRange& range : block.textFormats()) {
                if (range.format.anchorHref().isEmpty())
                    continue;
                cursor.setPosition(block.position() + range.start);
                cursor.setPosition(block.position() + range.start + range.length, QTextCursor::KeepAnchor);
                cursor.mergeCharFormat(link);
            }
            if (block.blockFormat().hasProperty(QTextFormat::BlockCodeFence))
                setCodeApart(block);
            if (block.blockFormat().headingLevel() > 0 && !block.text().isEmpty()) {
                if (anchorOf(block.text()) == page.fragment())
                    wanted = block;
                cursor.setPosition(block.position());
                QTextBlockFormat room;
                room.setTopMargin(block.position() > 0 ? 16 : 0);
                room.setBottomMargin(6);
                cursor.mergeBlockFormat(room);
            }
        }
        cursor.endEditBlock();
        if (wanted.isValid()) {
            const QAbstractTextDocumentLayout* layout = document()->documentLayout();
            layout->blockBoundingRect(document()->lastBlock()); // The page is laid out only as far as it is asked for.
            verticalScrollBar()->setValue(int(layout->blockBoundingRect(wanted).top()));
        }
    }
};

QListWidget* listOfPages(const QDir& folder) {
    auto* pages = new QListWidget;
    pages->setAccessibleName(QDialog::tr("Pages"));
    pages->setFixedWidth(230);
    pages->setWordWrap(true);
    for (const QFileInfo& entry : folder.entryInfoList({"*.md"}, QDir::Files)) {
        QFile file(entry.filePath());
        if (!file.open(QFile::ReadOnly))
            continue;
        auto* item = new QListWidgetItem(QString::fromUtf8(file.readLine(200)).remove('#').trimmed());
        item->setData(Qt::UserRole, QUrl::fromLocalFile(entry.absoluteFilePath()));
        const bool leads = entry.fileName() == firstPage || entry.fileName() == "tutorial.md";
        pages->insertItem(leads ? 0 : pages->count(), item);
    }
    return pages;
}

QDialog* makeManual(QWidget& parent) {
    auto* dialog = new QDialog(&parent);
    dialog->setObjectName("manual");
    dialog->setWindowTitle(QDialog::tr("Sonoloom's manual"));
    const QDir folder = manualFolder();
    QListWidget* pages = listOfPages(folder);
    auto* page = new ManualPage;
    QLineEdit* search = searchField(QDialog::tr("Find on this page"));
    QToolButton* back = toolButton(Glyph::Undo, QDialog::tr("Back"), [page] { page->backward(); });
    back->setEnabled(false);
    dialog->setLayout(row({column({row({back, {search, 1}}), pages}, 6), {page, 1}}, 8, {8, 8, 8, 8}));
    dialog->resize(QSize(1040, 800).boundedTo(parent.size() * 0.92));

    QObject::connect(page, &QTextBrowser::backwardAvailable, back, &QWidget::setEnabled);
    QObject::connect(pages, &QListWidget::currentItemChanged, page, [page](const QListWidgetItem* item) {
        if (item != nullptr)
            page->setSource(item->data(Qt::UserRole).toUrl());
    });
    QObject::connect(page, &QTextBrowser::sourceChanged, pages, [pages](const QUrl& shown) {
        int row = pages->count() - 1;
        while (row >= 0 && pages->item(row)->data(Qt::UserRole).toUrl() != shown.adjusted(QUrl::RemoveFragment))
            --row;
        const QSignalBlocker blocked(pages);
        pages->setCurrentRow(row);
    });
    QObject::connect(search, &QLineEdit::returnPressed, page, [page, search] {
        if (!page->find(search->text())) {
            page->moveCursor(QTextCursor::Start);
            page->find(search->text());
        }
    });
    if (pages->count() == 0)
        page->setPlainText(QDialog::tr("The manual is not installed. Its pages belong in %1.")
                               .arg(pathText(resourceFolder().parent_path() / "doc/sonoloom")));
    pages->setCurrentRow(0);
    page->setFocus();
    return dialog;
}

} // namespace

void showManual(QWidget& parent) {
    auto* dialog = parent.findChild<QDialog*>("manual");
    if (dialog == nullptr)
        dialog = makeManual(parent);
    dialog->show();
    dialog->raise();
    dialog->activateWindow();
}

} // namespace sonoloom::ui
