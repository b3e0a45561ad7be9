#include "core/chain/schema.h"

#include "core/chain/step_catalogue.h"

#include <algorithm>

namespace sonoloom {

std::string_view symbolOf(Unit unit) {
    constexpr std::array symbols{"",  "dB",  "Hz",     "s", "st",  "×",  "dB/oct", "LUFS",
                                 "%", "bit", "kbit/s", "m", "rad", "°C", "ms"};
    static_assert(symbols.size() == std::size_t(Unit::Milliseconds) + 1);
    return symbols[std::size_t(unit)];
}

std::string_view nameOf(Category category) {
    constexpr std::array names{"Level",      "Filters",  "Noise",         "Rooms",  "Time and pitch",
                               "Distortion", "Channels", "Several clips", "Output", "Groups"};
    static_assert(names.size() == std::size_t(Category::Group) + 1);
    return names[std::size_t(category)];
}

const Parameter* Schema::find(std::string_view name) const {
    for (const Parameter* parameter : parameters)
        if (parameter->name == name)
            return parameter;
    return nullptr;
}

const Parameter* Schema::clipsParameter() const {
    const auto found = std::ranges::find(parameters, true, &Parameter::namesClips);
    return found != parameters.end() ? *found : nullptr;
}

std::span<const Schema* const> Catalogue::withRole(Schema::Role role) const {
    if (role == Schema::Role::Transform)
        return transforms;
    const auto filterbanks = std::size_t(std::ranges::count(features, Schema::Role::Filterbank, &Schema::role));
    return role == Schema::Role::Filterbank ? features.first(filterbanks) : features.subspan(filterbanks);
}

const Schema* Catalogue::find(std::string_view type, Schema::Role role) const {
    for (const Schema* schema : withRole(role))
        if (schema->type == type)
            return schema;
    return nullptr;
}

} // namespace sonoloom
