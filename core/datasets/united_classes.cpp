// The part of FieldRewriter that unites the classes of the clips and the events that an output is made of.
#include "core/base/text_file.h"
#include "core/datasets/entry_fields.h"
#include "core/datasets/field_rewriter.h"
#include "core/datasets/field_values.h"
#include "core/datasets/list_readers.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

namespace sonoloom {
namespace {

// BirdCLEF's two columns, which are one list of classes.
constexpr const char* primaryField = "primary_label";
constexpr const char* secondaryField = "secondary_labels";

struct WeightedClasses {
    std::vector<Json> items;
    std::vector<double> weights;

    // A class that is there already keeps its place. Shares of a mix add up, to 1 at most.
    void add(const Json& item, double weight) {
        const auto place = std::size_t(std::ranges::find(items, scalarText(item), scalarText) - items.begin());
        if (place == items.size()) {
            items.push_back(item);
            weights.push_back(0);
        }
        weights[place] = std::min(weights[place] + weight, 1.0);
    }

    void add(const WeightedClasses& other, double share) {
        for (std::size_t place = 0; place < other.items.size(); ++place)
            add(other.items[place], other.weights[place] * share);
    }

    void keep(std::size_t begin, std::size_t end) {
        const auto cut = [&](auto& all) {
            all.resize(std::min(end, all.size()));
            all.erase(all.begin(), all.begin() + std::ptrdiff_t(std::min(begin, all.size())));
        };
        cut(items);
        cut(weights);
    }

    void convert(bool toNumbers) {
        for (Json& item : items)
            if (const Json number = fromJsonText(scalarText(item)); number.is_number())
                item = toNumbers ? number : Json(scalarText(item));
    }

    // Both are vectors of one length.
    void addVector(const WeightedClasses& other, double share) {
        items.resize(other.items.size(), 0);
        weights.resize(items.size());
        for (std::size_t place = 0; place < items.size(); ++place) {
            if (!(quantityIn(items[place]) > quantityIn(other.items[place])))
                items[place] = other.items[place];
            weights[place] = std::min(weights[place] + other.weights[place] * share, 1.0);
        }
    }
};

// With the weights that an earlier mix has written beside them. Nothing if the field does not say what the classes are.
std::optional<WeightedClasses> classesOfField(const Json& entry, const std::string& name) {
    const bool isPlural = namesSeveralClasses(name);
    std::optional<std::vector<Json>> items = classItemsIn(memberOf(entry, name), isPlural);
    if (!items || (!isPlural && isEmptyText(memberOf(entry, name))))
        return std::nullopt;
    const bool isVector = isClassVector(*items);
    const auto isScore = [](const Json& item) {
        const double number = parseNumber(scalarText(item)).value_or(0);
        return number != std::floor(number);
    };
    // Such a pair could be a one-hot vector, or the classes 0 and 1.
    const auto isFlag = [](const Json& item) { return item == 0 || item == 1; };
    if (!isVector &&
        (std::ranges::any_of(*items, isScore) ||
         (items->size() == 2 && std::ranges::all_of(*items, isFlag) && !entry.contains(weightsFieldOf(name)))))
        return std::nullopt;
    const std::vector<Json> earlier =
        classItemsIn(memberOf(entry, weightsFieldOf(name)), true).value_or(std::vector<Json>());
    WeightedClasses classes;
    for (std::size_t place = 0; place < items->size(); ++place)
        classes.weights.push_back(earlier.size() == items->size() ? quantityIn(earlier[place]).value_or(1)
                                  : isVector                      ? quantityIn((*items)[place]).value_or(0)
                                                                  : 1);
    classes.items = std::move(*items);
    return classes;
}

// The primary label brings the secondary ones with it.
std::optional<WeightedClasses> allClassesOfField(const Json& entry, const std::string& name) {
    std::optional<WeightedClasses> classes = classesOfField(entry, name);
    if (classes && name == primaryField)
        if (const std::optional<WeightedClasses> others = classesOfField(entry, secondaryField))
            classes->add(*others, 1);
    return classes;
}

// A field of the same name, else the partner's main one. Only names mean the same in another data set's field.
std::optional<WeightedClasses> classesOfPartner(const ListedSource& partner, const Json& like, const std::string& name,
                                                bool takesNames) {
    if (!partner.entry || !partner.entry->fields)
        return std::nullopt;
    const EntryFields& fields = *partner.entry->fields;
    if (!fields.events && like.contains(name))
        return allClassesOfField(like, name);
    std::optional<WeightedClasses> classes;
    if (fields.events) {
        classes.emplace();
        LabelCounts uncounted;
        for (const EntryFields::Event& event : *fields.events)
            if (!moveSpan(partner.map, event.span, uncounted).empty())
                classes->add(event.label, 1);
    } else if (!fields.classField.empty()) {
        classes = allClassesOfField(fields.values, fields.classField);
    }
    return takesNames && classes && std::ranges::all_of(classes->items, isClassName) ? classes : std::nullopt;
}

// A long vector may have a value for each frame and not for each class, so it holds only while nothing has moved.
bool keepsFrames(const ListedOutput& output) {
    if (!output.hasPartners())
        return !output.changes.timing;
    return std::ranges::all_of(output.clips, [&](const ListedSource& source) {
        const Span heard = source.map.heard();
        return source.map.segments.size() == 1 && heard.begin == 0 && source.map.segments.front().inputBegin == 0 &&
               std::abs(source.map.segments.front().inputEnd - heard.end) < 1e-3 &&
               (!source.isOwn || std::abs(output.sourceShape.seconds() - output.shape.seconds()) < 1e-3);
    });
}

// The clip's own classes come first, so that the first of a list stays the same.
std::optional<WeightedClasses> unitedClassesOf(const WeightedClasses& own, const std::string& name, bool takesNames,
                                               const ListedOutput& output,
                                               const std::function<const Json&(const ListedSource&)>& likeOf) {
    const bool isVector = isClassVector(own.items);
    if (isVector && looksTimed(own.items) && !keepsFrames(output))
        return std::nullopt;
    if (output.clips.empty())
        return own;
    WeightedClasses united;
    for (const bool isOwn : {true, false})
        for (const ListedSource& source : output.clips) {
            if (source.isOwn != isOwn)
                continue;
            const std::optional<WeightedClasses> classes =
                isOwn ? own : classesOfPartner(source, likeOf(source), name, takesNames);
            if (!classes || isClassVector(classes->items) != isVector ||
                (isVector && classes->items.size() != own.items.size()))
                return std::nullopt;
            if (isVector)
                united.addVector(*classes, source.weight.value_or(1));
            else
                united.add(*classes, source.weight.value_or(1));
        }
    return united;
}

FieldRewriter::Classes written(const WeightedClasses& classes, const Json& before, const std::string& name,
                               ClassStyle style, ClassForm form, bool takesPartners) {
    const std::vector<Json>& items = classes.items;
    const std::vector<Json> weights(classes.weights.begin(), classes.weights.end());
    const bool isUnchanged = items == classItemsIn(before, namesSeveralClasses(name));
    if (form == ClassForm::List || form == ClassForm::ListIfSeveral) {
        if (isUnchanged && (!takesPartners || (form == ClassForm::ListIfSeveral && items.size() == 1)))
            return {before, weights};
        return {before.is_string() && !takesPartners ? Json(style.textOf(items)) : Json(items), weights};
    }
    const std::string oldSeparator = std::exchange(style.separator, style.separatorFor(items));
    const bool keepsText = isUnchanged && (items.size() < 2 || style.hasBrackets || style.separator == oldSeparator);
    ClassStyle weightStyle = style;
    if (form == ClassForm::TypedCell && takesPartners) {
        weightStyle.hasBrackets = true;
        style.hasBrackets = style.hasBrackets || std::ranges::any_of(items, &Json::is_number);
    }
    return {keepsText ? before : Json(style.textOf(items)), weightStyle.textOf(weights)};
}

} // namespace

std::string weightsFieldOf(const std::string& name) {
    return name + "_weights";
}

bool FieldRewriter::isClass(const std::string& name) {
    return roleOf(name).isClass;
}

void FieldRewriter::learnClassStyle(const std::string& name, const Json& value) {
    m_classStyles[name].learnFrom(value, namesSeveralClasses(name));
}

std::optional<FieldRewriter::Classes> FieldRewriter::newClasses(const Json& entry, const std::string& name,
                                                                const ListedOutput& output) {
    if ((!output.takesPartners && output.events.empty()) || !isClass(name))
        return std::nullopt;
    const bool isPaired = (name == primaryField || name == secondaryField) && classesOfField(entry, primaryField) &&
                          entry.contains(secondaryField);
    const bool isPrimary = isPaired && name == primaryField;
    const std::string mainName = isPaired ? primaryField : name;
    const std::optional<WeightedClasses> own = allClassesOfField(entry, mainName);
    if (!own)
        return std::nullopt;
    const Json& before = memberOf(entry, name);
    ClassStyle style;
    style.learnFrom(before, namesSeveralClasses(name));
    if (const auto learned = m_classStyles.find(name); learned != m_classStyles.end() && !style.hasBrackets) {
        if (style.separator.empty())
            style = learned->second;
        style.hasCommaInName = style.hasCommaInName || learned->second.hasCommaInName;
    }
    const bool takesNames = mayHoldAnyClassName(name) && (isPaired || std::ranges::all_of(own->items, isClassName));
    const bool takesEvents = takesNames && (before.is_array() || style.hasBrackets || namesSeveralClasses(name));
    if (!output.takesPartners && !takesEvents)
        return std::nullopt;
    if (namesSeveralClasses(name) && style.guessesAtCommas())
        noteOnce(
            fmt::format("In {}, text such as \"Violin, fiddle\" is read as one class, and \"Violin, Piano\" as two. "
                        "To leave no doubt, put semicolons between classes",
                        quotedName(name.substr(0, 80))));
    std::optional<WeightedClasses> united =
        unitedClassesOf(*own, mainName, takesNames, output,
                        [this](const ListedSource& partner) -> const Json& { return likeObjectOf(partner); });
    // The primary label is the clip's own, whatever else is heard.
    if (const auto clip = std::ranges::find_if(output.clips, &ListedSource::isOwn);
        !united && isPrimary && clip != output.clips.end())
        united.emplace().add(*own, clip->weight.value_or(1));
    if (!united || m_report.leavesOutEverywhere(name)) {
        m_report.leaveOut(name);
        return Classes();
    }
    for (const ListedSource& event : output.events)
        if (const auto labels = classItemsIn(event.label, false); takesEvents && labels)
            for (const Json& label : *labels)
                if (isClassName(label))
                    united->add(label, 1);
    // A table has text where JSON has a number.
    const auto isNumber = [&](const Json& item) {
        return item.is_number() || (m_classForm == ClassForm::TypedCell && !style.hasBrackets && !isClassName(item));
    };
    if (!own->items.empty())
        united->convert(!isPaired && std::ranges::all_of(own->items, isNumber));
    if (isPaired)
        united->keep(isPrimary ? 0 : 1, isPrimary ? 1 : united->items.size());
    Classes classes = written(*united, before, name, style, m_classForm, output.takesPartners);
    if (isPrimary && !united->items.empty())
        classes.value = scalarText(united->items.front()) == scalarText(before) ? before : united->items.front();
    if (!output.takesPartners && !entry.contains(weightsFieldOf(name)))
        classes.weights = nullptr;
    return classes;
}

} // namespace sonoloom
