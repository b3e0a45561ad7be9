#include "ui/look/controls.h"

#include "ui/look/theme.h"
#include "ui/model/wording.h"

#include <QAction>
#include <QComboBox>
#include <QHeaderView>
#include <QHelpEvent>
#include <QLineEdit>
#include <QPainter>
#include <QPushButton>
#include <QScrollArea>
#include <QSizePolicy>
#include <QSpinBox>
#include <QStyle>
#include <QStyledItemDelegate>
#include <QTableView>
#include <QToolButton>
#include <QToolTip>
#include <QWheelEvent>

namespace sonoloom::ui {
namespace {

template <class Control>
class WithoutWheel final : public Control {
public:
    WithoutWheel() { this->setFocusPolicy(Qt::StrongFocus); }

protected:
    void wheelEvent(QWheelEvent* event) override { event->ignore(); }
};

QBoxLayout* filled(QBoxLayout* box, LayoutParts parts, int spacing, const QMargins& margins) {
    box->setContentsMargins(margins);
    box->setSpacing(spacing);
    for (const auto& [widget, layout, stretch] : parts) {
        if (layout != nullptr)
            box->addLayout(layout, stretch);
        else if (widget == nullptr)
            box->addStretch(stretch);
        else if (box->direction() == QBoxLayout::LeftToRight &&
                 widget->sizePolicy().horizontalPolicy() == QSizePolicy::Ignored)
            box->addWidget(widget, std::max(stretch, 1));
        else
            box->addWidget(widget, stretch);
    }
    return box;
}

} // namespace

QLabel* label(const QString& words, Tone tone) {
    auto* result = new QLabel;
    result->setTextFormat(Qt::PlainText);
    result->setText(words);
    setTone(result, tone);
    return result;
}

QLabel* paragraph(const QString& words, Tone tone) {
    QLabel* result = label(words, tone);
    result->setWordWrap(true);
    result->setMinimumWidth(40); // A long path must not widen the panel.
    return result;
}

QLabel* heading(const QString& words) {
    QLabel* result = label(words);
    result->setFont(strongFont());
    return result;
}

void setTone(QWidget* widget, Tone tone) {
    const QString name = QStringList{"", "muted", "danger", "warning", "good"}.at(int(tone));
    if (widget->property("tone").toString() == name)
        return;
    widget->setProperty("tone", name);
    if (widget->testAttribute(Qt::WA_WState_Polished)) {
        widget->style()->unpolish(widget);
        widget->style()->polish(widget);
    }
}

ElidedLabel::ElidedLabel(Tone tone) {
    setTextFormat(Qt::PlainText);
    setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    setTone(this, tone);
}

bool ElidedLabel::event(QEvent* event) {
    if (event->type() == QEvent::ToolTip && toolTip().isEmpty()) {
        QToolTip::showText(static_cast<QHelpEvent*>(event)->globalPos(), plainTip(text()), this);
        return true;
    }
    return QLabel::event(event);
}

void ElidedLabel::paintEvent(QPaintEvent* /*event*/) {
    QPainter(this).drawText(contentsRect(), int(alignment()) | Qt::TextSingleLine,
                            fontMetrics().elidedText(text(), Qt::ElideRight, contentsRect().width()));
}

void drawAtEdge(QPainter& painter, QRect& free, const QString& words, const QColor& colour, Qt::Alignment edge,
                int gap) {
    const QString fitted = painter.fontMetrics().elidedText(words, Qt::ElideRight, free.width());
    painter.setPen(colour);
    painter.drawText(free, int(edge | Qt::AlignVCenter) | Qt::TextSingleLine, fitted);
    const int used = fitted.isEmpty() ? 0 : painter.fontMetrics().horizontalAdvance(fitted) + gap;
    free.adjust(edge == Qt::AlignLeft ? used : 0, 0, edge == Qt::AlignLeft ? 0 : -used, 0);
}

void setNameAndHelp(QWidget* widget, const QString& name, const QString& help) {
    widget->setAccessibleName(name);
    widget->setAccessibleDescription(help);
    widget->setToolTip(plainTip(help.isEmpty() ? name : help));
}

QToolButton* toolButton(Glyph glyph, const QString& name, const std::function<void()>& clicked) {
    auto* result = new QToolButton;
    result->setIcon(icon(glyph));
    result->setPopupMode(QToolButton::InstantPopup);
    setNameAndHelp(result, name);
    if (clicked)
        QObject::connect(result, &QToolButton::clicked, result, clicked);
    return result;
}

QToolButton* toolButton(QAction* action) {
    auto* result = new QToolButton;
    result->setDefaultAction(action);
    result->setAccessibleName(action->iconText());
    return result;
}

QToolButton* segmentButton(const QString& words) {
    auto* result = new QToolButton;
    result->setText(words);
    result->setProperty("segment", true);
    result->setCheckable(true);
    return result;
}

QPushButton* button(const QString& name, const QString& help, const std::function<void()>& clicked) {
    auto* result = new QPushButton(menuText(name));
    setNameAndHelp(result, name, help);
    if (clicked)
        QObject::connect(result, &QPushButton::clicked, result, clicked);
    return result;
}

QPushButton* button(const QString& name, QAction* action) {
    return button(name, {}, [action] { action->trigger(); });
}

QPushButton* primary(QPushButton* button) {
    button->setProperty("primary", true);
    return button;
}

QComboBox* comboBox(const QString& name, const QString& help, const QStringList& entries, bool flat) {
    auto* result = new WithoutWheel<QComboBox>;
    result->setProperty("flat", flat);
    result->setFocusPolicy(Qt::TabFocus);
    result->setItemDelegate(new QStyledItemDelegate(result));
    result->setSizeAdjustPolicy(QComboBox::AdjustToContents);
    result->setMaxVisibleItems(20);
    result->addItems(entries);
    setNameAndHelp(result, name, help);
    return result;
}

QSpinBox* spinBox(const QString& name, const QString& help, int least, int most, int value) {
    auto* result = new WithoutWheel<QSpinBox>;
    result->setButtonSymbols(QAbstractSpinBox::NoButtons);
    result->setKeyboardTracking(false);
    result->setRange(least, most);
    result->setValue(value);
    setNameAndHelp(result, name, help);
    QObject::connect(result, &QSpinBox::editingFinished, result, &QWidget::clearFocus);
    return result;
}

void fitPopupToEntries(QComboBox* box) {
    box->view()->setMinimumWidth(box->view()->sizeHintForColumn(0) + 20);
}

QLineEdit* searchField(const QString& name) {
    auto* result = new QLineEdit;
    result->setAccessibleName(name);
    result->setPlaceholderText(name);
    result->setClearButtonEnabled(true);
    result->addAction(icon(Glyph::Search), QLineEdit::LeadingPosition);
    return result;
}

QBoxLayout* row(LayoutParts parts, int spacing, const QMargins& margins) {
    return filled(new QHBoxLayout, parts, spacing, margins);
}

QBoxLayout* column(LayoutParts parts, int spacing, const QMargins& margins) {
    return filled(new QVBoxLayout, parts, spacing, margins);
}

QWidget* widgetOf(QLayout* layout) {
    auto* result = new QWidget;
    result->setLayout(layout);
    return result;
}

QScrollArea* scrolling(QWidget* content) {
    auto* area = new QScrollArea;
    area->setWidget(content);
    area->setWidgetResizable(true);
    area->setFocusPolicy(Qt::NoFocus);
    area->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    return area;
}

void setUpTable(QTableView* table, const QString& name) {
    table->setAccessibleName(name);
    table->setShowGrid(false);
    table->setWordWrap(false);
    table->setTabKeyNavigation(false);
    table->setSelectionBehavior(QAbstractItemView::SelectRows);
    table->setSelectionMode(QAbstractItemView::SingleSelection);
    table->verticalHeader()->hide();
    table->verticalHeader()->setSectionResizeMode(QHeaderView::Fixed);
    table->verticalHeader()->setDefaultSectionSize(table->fontMetrics().height() + 7);
    table->horizontalHeader()->setStretchLastSection(true);
    table->horizontalHeader()->setHighlightSections(false);
    table->horizontalHeader()->setDefaultAlignment(Qt::AlignLeft | Qt::AlignVCenter);
}

EmptyState::EmptyState(const QString& title, const QString& detail, LayoutParts buttons)
    : m_title(heading(title)), m_detail(paragraph(detail)) {
    m_title->setAlignment(Qt::AlignCenter);
    m_detail->setAlignment(Qt::AlignCenter);
    QLayout* actions = row({nullptr, row(buttons), nullptr}, 0, {0, 4, 0, 0});
    setLayout(column({nullptr, m_title, m_detail, actions, nullptr}, 6, {16, 6, 16, 6}));
}

void EmptyState::setText(const QString& title, const QString& detail) {
    m_title->setText(title);
    m_detail->setText(detail);
}

Notice::Notice(const QString& action, const std::function<void()>& clicked) : m_words(paragraph({}, Tone::Plain)) {
    setObjectName("notice");
    m_words->setTextInteractionFlags(Qt::TextSelectableByMouse);
    const std::function<void()> dismiss = [this] { setMessage({}); };
    setLayout(row({{m_words, 1}, button(action, {}, clicked ? clicked : dismiss)}, 6, {10, 3, 3, 3}));
    hide();
}

void Notice::setAction(const QString& action) {
    findChild<QPushButton*>()->setText(action);
}

void Notice::setMessage(const QString& message, Tone tone) {
    m_words->setText(message);
    setTone(this, tone);
    setVisible(!message.isEmpty());
}

RefreshThrottle::RefreshThrottle(QWidget* widget, int intervalMs, std::function<void()> refresh)
    : QObject(widget), m_widget(widget) {
    m_timer.setSingleShot(true);
    m_timer.setInterval(intervalMs);
    connect(&m_timer, &QTimer::timeout, this, [this, refresh = std::move(refresh)] {
        m_requested = false;
        refresh();
    });
    widget->installEventFilter(this);
}

void RefreshThrottle::request() {
    m_requested = true;
    if (m_widget->isVisible() && !m_timer.isActive())
        m_timer.start();
}

bool RefreshThrottle::eventFilter(QObject* /*watched*/, QEvent* event) {
    if (event->type() == QEvent::StyleChange || (event->type() == QEvent::Show && m_requested))
        request();
    return false;
}

} // namespace sonoloom::ui
