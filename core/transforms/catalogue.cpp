// The one list of transforms, in the order in which they are shown. A line names a transform's namespace.
#include "core/transforms/catalogue.h"

#include "core/chain/groups.h"

#include <array>

#define SONOLOOM_CATALOGUE(ENTRY)                                                                                      \
    ENTRY(gain)                                                                                                        \
    ENTRY(gain_transition)                                                                                             \
    ENTRY(tremolo)                                                                                                     \
    ENTRY(normalize)                                                                                                   \
    ENTRY(loudness_normalization)                                                                                      \
    ENTRY(limiter)                                                                                                     \
    ENTRY(compressor)                                                                                                  \
    ENTRY(polarity_inversion)                                                                                          \
    ENTRY(low_pass_filter)                                                                                             \
    ENTRY(high_pass_filter)                                                                                            \
    ENTRY(band_pass_filter)                                                                                            \
    ENTRY(band_stop_filter)                                                                                            \
    ENTRY(low_shelf_filter)                                                                                            \
    ENTRY(high_shelf_filter)                                                                                           \
    ENTRY(peaking_filter)                                                                                              \
    ENTRY(seven_band_parametric_eq)                                                                                    \
    ENTRY(add_gaussian_noise)                                                                                          \
    ENTRY(add_gaussian_snr)                                                                                            \
    ENTRY(add_color_noise)                                                                                             \
    ENTRY(add_background_noise)                                                                                        \
    ENTRY(add_short_noises)                                                                                            \
    ENTRY(apply_impulse_response)                                                                                      \
    ENTRY(room_simulator)                                                                                              \
    ENTRY(air_absorption)                                                                                              \
    ENTRY(pitch_shift)                                                                                                 \
    ENTRY(time_stretch)                                                                                                \
    ENTRY(speed)                                                                                                       \
    ENTRY(resample)                                                                                                    \
    ENTRY(shift)                                                                                                       \
    ENTRY(reverse)                                                                                                     \
    ENTRY(time_mask)                                                                                                   \
    ENTRY(padding)                                                                                                     \
    ENTRY(adjust_duration)                                                                                             \
    ENTRY(trim)                                                                                                        \
    ENTRY(repeat_part)                                                                                                 \
    ENTRY(splice_out)                                                                                                  \
    ENTRY(clip)                                                                                                        \
    ENTRY(clipping_distortion)                                                                                         \
    ENTRY(tanh_distortion)                                                                                             \
    ENTRY(bit_crush)                                                                                                   \
    ENTRY(aliasing)                                                                                                    \
    ENTRY(mp3_compression)                                                                                             \
    ENTRY(codec)                                                                                                       \
    ENTRY(packet_loss)                                                                                                 \
    ENTRY(to_mono)                                                                                                     \
    ENTRY(shuffle_channels)                                                                                            \
    ENTRY(mix)                                                                                                         \
    ENTRY(join)                                                                                                        \
    ENTRY(conversation)                                                                                                \
    ENTRY(tap)                                                                                                         \
    ENTRY(require)

namespace sonoloom {

#define SONOLOOM_DECLARE(name)                                                                                         \
    namespace name {                                                                                                   \
    extern const Schema schema;                                                                                        \
    }
SONOLOOM_CATALOGUE(SONOLOOM_DECLARE)
SONOLOOM_DECLARE(kaldi_fbank)
SONOLOOM_DECLARE(librosa_mel)

namespace spec_augment {
extern const Schema timeWarp, frequencyMask, timeMask;
}

const Catalogue& catalogue() {
#define SONOLOOM_LIST(name) &name::schema,
    static constexpr std::array transforms{SONOLOOM_CATALOGUE(SONOLOOM_LIST) & groups::compose, &groups::oneOf,
                                           &groups::someOf};
    static constexpr std::array features{&kaldi_fbank::schema, &librosa_mel::schema, &spec_augment::timeWarp,
                                         &spec_augment::frequencyMask, &spec_augment::timeMask};
    static constexpr Catalogue all{.transforms = transforms, .features = features};
    return all;
}

} // namespace sonoloom
