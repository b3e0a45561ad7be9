#include "ui/chain/chain_tree.h"

#include "ui/chain/parameter_editor.h"
#include "ui/chain/step_card.h"
#include "ui/look/theme.h"

#include <QByteArray>
#include <QDrag>
#include <QDragEnterEvent>
#include <QDragLeaveEvent>
#include <QItemSelectionModel>
#include <QMimeData>
#include <QMouseEvent>
#include <QPaintEvent>
#include <QPainter>
#include <QPen>
#include <QPoint>
#include <QResizeEvent>
#include <QScopedValueRollback>
#include <QScrollBar>
#include <QString>
#include <QStringList>
#include <QStyle>
#include <QStyleOptionViewItem>

namespace sonoloom::ui {
namespace {

using Status = StepCard::Status;

std::string idOf(const QTreeWidgetItem* card) {
    return card != nullptr ? card->data(0, StepCard::Id).toString().toStdString() : std::string();
}

const Parameter* soundsOf(const Schema& schema) {
    const auto found = std::ranges::find(schema.parameters, Parameter::Kind::Paths, &Parameter::kind);
    return found != schema.parameters.end() ? *found : nullptr;
}

// Why a step that is switched on did not run.
QString whySkipped(const Step& step, const Step& parent, const Preview& preview) {
    const StepRecord* holder = preview.recordOf(parent.id);
    if (holder != nullptr && !holder->applied)
        return ChainTree::tr("Its group did not run");
    if (!preview.focus().stepId.empty())
        return ChainTree::tr("Not in what you are hearing");
    if (step.p < 1 && !preview.everyStep())
        return ChainTree::tr("Did not fire (%1% chance)").arg(numberText(100 * step.p));
    return parent.id.empty() ? ChainTree::tr("Did not fire") : ChainTree::tr("Not picked");
}

} // namespace

ChainTree::ChainTree(ChainDocument& document, EngineHost& engines, Preview& preview, CeilingAlert& ceiling,
                     Profiler& profiler)
    : m_document(document), m_engines(engines), m_preview(preview), m_ceiling(ceiling), m_profiler(profiler) {
    setAccessibleName(tr("Steps"));
    setItemDelegate(new StepCard(this));
    setHeaderHidden(true);
    setRootIsDecorated(false);
    setItemsExpandable(false);
    setIndentation(16);
    setVerticalScrollMode(ScrollPerPixel);
    setDragDropMode(DragDrop);
    setDropIndicatorShown(false);
    connect(&document, &ChainDocument::changed, this, &ChainTree::showChain);
    connect(&document, &ChainDocument::selectionChanged, this, &ChainTree::showSelection);
    connect(&preview, &Preview::rendered, this, &ChainTree::showChain);
    connect(&preview, &Preview::measured, this, &ChainTree::showChain);
    connect(&ceiling, &CeilingAlert::changed, this, &ChainTree::showChain);
    connect(this, &QTreeWidget::itemSelectionChanged, this, [this] {
        if (!m_showing)
            m_document.select(idOf(selectedItems().value(0)));
    });
    showChain();
}

QTreeWidgetItem* ChainTree::cardOf(const std::string& id) const {
    const auto found = m_cards.find(id);
    return found != m_cards.end() ? found->second : nullptr;
}

void ChainTree::showChain() {
    const QScopedValueRollback showing(m_showing, true);
    const Chain& chain = m_document.chain();
    std::vector<std::pair<std::string, int>> outline;
    forEachStepInChain(chain, [&](const Step& step, int depth) { outline.emplace_back(step.id, depth); });
    if (outline != m_outline) {
        const int scrolled = verticalScrollBar()->value();
        clear();
        m_cards.clear();
        std::vector<QTreeWidgetItem*> holders{invisibleRootItem()};
        for (const auto& [id, depth] : outline) {
            holders.resize(std::size_t(depth) + 1);
            holders.push_back(m_cards[id] = new QTreeWidgetItem(holders.back()));
            holders.back()->setData(0, StepCard::Id, text(id));
        }
        m_outline = outline;
        expandAll();
        verticalScrollBar()->setValue(scrolled);
    }
    forEachStepInChain(chain, [this](const Step& step, int) { showCard(step, cardOf(step.id)); });
    wrapLongCards();
}

// A card keeps its second line until the chain's outline or the panel's width changes, so that draws do not move cards.
void ChainTree::wrapLongCards() {
    // Until a step has run its card shows its ranges, which are longer than a draw and should leave no line behind.
    const bool allRan =
        std::ranges::all_of(m_cards, [this](const auto& card) { return m_preview.recordOf(card.first) != nullptr; });
    const bool startsOver = std::exchange(m_wrappedWidth, allRan ? width() : 0) != width();
    bool changed = false;
    for (const auto& [id, depth] : m_outline) {
        QTreeWidgetItem* card = cardOf(id);
        const bool wrapped = card->data(0, StepCard::Wraps).toBool();
        const bool wraps = (wrapped && !startsOver) ||
                           !StepCard::fitsOneLine(indexFromItem(card), viewport()->width() - depth * indentation());
        changed = changed || wraps != wrapped;
        card->setData(0, StepCard::Wraps, wraps);
    }
    if (changed)
        scheduleDelayedItemsLayout();
    emit cardsShown();
}

int ChainTree::cardsHeight() const {
    int height = 0;
    for (const auto& [id, card] : m_cards)
        height += sizeHintForIndex(indexFromItem(card)).height();
    return height;
}

void ChainTree::resizeEvent(QResizeEvent* event) {
    QTreeWidget::resizeEvent(event);
    if (!m_showing)
        wrapLongCards();
}

void ChainTree::showSelection() {
    const QScopedValueRollback showing(m_showing, true);
    QTreeWidgetItem* card = cardOf(m_document.state().selectedId);
    if (card == nullptr || !card->isSelected())
        setCurrentItem(card, 0, QItemSelectionModel::ClearAndSelect);
}

void ChainTree::showCard(const Step& step, QTreeWidgetItem* card) const {
    const StepRecord* record = m_preview.recordOf(step.id);
    Status status = Status::Applied;
    QString detail = drawnText(step, m_preview.result().output.record);
    const QString ranges = drawnText(step, {});
    const Diagnostic* fault = m_preview.faultOf(step.id);
    if (fault != nullptr) {
        status = Status::Faulty;
        detail = causeText(*fault);
    } else if (const Diagnostic& alert = m_ceiling.diagnostic(); alert.shortfall && alert.step == step.id) {
        status = Status::Faulty;
        detail = (alert.shortfall->onCard ? tr("Needs %1 of GPU memory") : tr("Needs %1 of memory"))
                     .arg(sizeText(alert.shortfall->neededBytes));
    } else if (!step.enabled) {
        status = Status::Bypassed;
        detail = tr("Bypassed") + " · " + ranges;
    } else if (step.schema->category == Category::Group && step.children.empty()) {
        status = Status::Skipped;
        detail = tr("Empty: drag steps onto it");
    } else if (record != nullptr && !record->applied) {
        status = Status::Skipped;
        const Step* parent = parentOf(m_document.chain(), step.id);
        detail = parent != nullptr ? whySkipped(step, *parent, m_preview) : tr("Not in what you are hearing");
        detail += " · " + ranges;
    }
    if (status == Status::Applied && step.schema->category == Category::Group) {
        QStringList ran;
        for (const Step& child : step.children) {
            if (const StepRecord* inner = m_preview.recordOf(child.id); inner != nullptr && inner->applied)
                ran << m_document.title(child.id);
        }
        if (record != nullptr)
            detail = ran.empty() ? tr("Ran none of its steps") : tr("Ran %1").arg(ran.join(", "));
    }

    // A render that starts from cached steps has no complete costs, so these come from the last whole run.
    const Record& measured = m_profiler.previewed();
    const auto cost = std::ranges::find(measured.steps, step.id, &StepRecord::id);
    const bool costed = status == Status::Applied && cost != measured.steps.end() && cost->applied;
    const QString costs = costed ? timeText(cost->timeMs) + " · " + sizeText(cost->peakBytes) : QString();
    const DeviceInfo& device = m_engines.device();
    const QString badge = !costed                                               ? QString()
                          : measured.device == "cpu" || step.schema->runsOnHost ? tr("CPU")
                          : device.emulated                                     ? tr("Emulator")
                                                                                : tr("GPU");
    const QString title = m_document.title(step.id);
    card->setText(0, title);
    card->setData(0, StepCard::ColourIndex, m_document.colourIndex(step.id));
    card->setData(0, StepCard::State, int(status));
    card->setData(0, StepCard::Detail, detail);
    card->setData(0, StepCard::Cost, costs);
    card->setData(0, StepCard::Device, badge);
    const Parameter* sounds = soundsOf(*step.schema);
    card->setData(0, StepCard::NeedsSounds, fault != nullptr && sounds != nullptr && sounds->name == fault->parameter);
    card->setData(0, Qt::AccessibleDescriptionRole, QStringList{detail, costs, badge}.join(' '));
    QStringList tip{title, detail};
    if (status == Status::Applied && detail != ranges)
        tip << tr("Set to: %1").arg(ranges);
    if (costed)
        tip << tr("Time and peak memory: %1").arg(costs);
    card->setToolTip(0, plainTip(tip.join('\n')));
}

void ChainTree::drawRow(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const {
    QStyleOptionViewItem card = option;
    card.rect = visualRect(index);
    card.state.setFlag(QStyle::State_Selected, selectionModel()->isSelected(index));
    int x = card.rect.left();
    for (QModelIndex holder = index.parent(); holder.isValid(); holder = holder.parent()) {
        x -= indentation();
        painter->fillRect(x + 6, card.rect.top() - 2, 2, card.rect.height(),
                          theme().step(holder.data(StepCard::ColourIndex).toInt()));
    }
    itemDelegate()->paint(painter, card, index);
}

void ChainTree::paintEvent(QPaintEvent* event) {
    QTreeWidget::paintEvent(event);
    if (m_dropHint.isNull())
        return;
    QPainter painter(viewport());
    painter.setPen(QPen(theme().accent, 2));
    painter.drawRect(m_dropHint);
}

void ChainTree::askForSounds(const std::string& id) {
    const Parameter& parameter = *soundsOf(*m_document.step(id)->schema);
    if (const std::optional<Setting> chosen = chooseSounds(this, parameter, m_document.chain().folder))
        m_document.editStep(tr("change of %1").arg(text(parameter.label)), id,
                            [&](Step& step) { step.setting(parameter.name) = *chosen; });
}

void ChainTree::mousePressEvent(QMouseEvent* event) {
    const QPoint place = event->position().toPoint();
    QTreeWidgetItem* card = itemAt(place);
    const std::string id = idOf(card);
    const bool onCard = card != nullptr && event->button() == Qt::LeftButton;
    if (onCard && StepCard::switchBox(visualItemRect(card)).contains(place))
        m_document.toggleBypass(id);
    else if (onCard && card->data(0, StepCard::NeedsSounds).toBool() &&
             StepCard::chooserBox(visualItemRect(card)).contains(place))
        askForSounds(id);
    else
        QTreeWidget::mousePressEvent(event);
}

void ChainTree::startDrag(Qt::DropActions /*actions*/) {
    if (currentItem() == nullptr)
        return;
    const QRect box = visualItemRect(currentItem());
    auto* content = new QMimeData;
    content->setData(movedStepMime, QByteArray::fromStdString(idOf(currentItem())));
    auto* drag = new QDrag(this);
    drag->setMimeData(content);
    drag->setPixmap(viewport()->grab(box.adjusted(0, 0, -box.width() / 2, 0)));
    drag->setHotSpot({-10, -10});
    drag->exec(Qt::MoveAction);
    setState(NoState);
}

std::optional<ChainTree::Target> ChainTree::targetOf(const QDropEvent& event) const {
    const std::string moved = event.mimeData()->data(movedStepMime).toStdString();
    const Schema* added = schemaOfType(event.mimeData()->data(newStepMime).toStdString());
    const Schema::Role role = added != nullptr ? added->role : Schema::Role::Transform;
    const QPoint place = event.position().toPoint();
    const QTreeWidgetItem* card = itemAt(place);
    const auto line = [](const QRect& box, int y) { return QRect(box.left(), std::max(y, 1), box.width() - 3, 0); };
    if (card == nullptr || role == Schema::Role::Filterbank) {
        const int bottom = m_outline.empty() ? 0 : visualItemRect(cardOf(m_outline.back().first)).bottom();
        return Target{m_document.positionOf({}), line(viewport()->rect(), bottom + 1)};
    }
    const QRect box = visualItemRect(card);
    const int down = place.y() - box.top();
    const StepPosition inside{idOf(card), std::size_t(card->childCount())};
    if (m_document.accepts(inside, moved, role) && down > box.height() / 4 &&
        (down < box.height() * 3 / 4 || card->childCount() > 0))
        return Target{inside, box.adjusted(1, 2, -4, -3)};
    StepPosition position = m_document.positionOf(idOf(card));
    const bool after = down >= box.height() / 2;
    position.index += after ? 1 : 0;
    if (!m_document.accepts(position, moved, role))
        return std::nullopt;
    return Target{position, line(box, after ? box.bottom() + 1 : box.top())};
}

void ChainTree::dragEnterEvent(QDragEnterEvent* event) {
    event->setAccepted(event->mimeData()->hasFormat(newStepMime) || event->mimeData()->hasFormat(movedStepMime));
}

void ChainTree::dragMoveEvent(QDragMoveEvent* event) {
    QTreeWidget::dragMoveEvent(event); // For its scrolling at the edges.
    const std::optional<Target> target = targetOf(*event);
    m_dropHint = target ? target->hint : QRect();
    event->setAccepted(target.has_value());
    viewport()->update();
}

void ChainTree::dragLeaveEvent(QDragLeaveEvent* event) {
    m_dropHint = {};
    QTreeWidget::dragLeaveEvent(event);
}

void ChainTree::dropEvent(QDropEvent* event) {
    m_dropHint = {};
    stopAutoScroll();
    viewport()->update();
    const std::optional<Target> target = targetOf(*event);
    if (!target)
        return;
    if (const Schema* schema = schemaOfType(event->mimeData()->data(newStepMime).toStdString()))
        m_document.add(*schema, target->position);
    else
        m_document.move(event->mimeData()->data(movedStepMime).toStdString(), target->position);
    event->accept();
}

} // namespace sonoloom::ui
