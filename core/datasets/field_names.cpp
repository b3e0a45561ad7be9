#include "core/datasets/field_names.h"

#include "core/base/text.h"
#include "core/base/text_file.h"

#include <algorithm>
#include <array>
#include <vector>

namespace sonoloom {
namespace {

using Kind = FieldMeaning::Kind;

bool isLower(char letter) {
    return letter >= 'a' && letter <= 'z';
}

bool isUpper(char letter) {
    return letter >= 'A' && letter <= 'Z';
}

bool isDigit(char letter) {
    return letter >= '0' && letter <= '9';
}

// The words of a name, in lower case.
class NameWords {
public:
    explicit NameWords(std::string_view name) {
        for (char previous = ' '; const char letter : name.substr(0, 200)) {
            const auto isInWord = [](char one) { return isLower(one) || isUpper(one) || isDigit(one); };
            if (isInWord(letter) && (!isInWord(previous) || (isUpper(letter) && isLower(previous))))
                m_words.emplace_back();
            if (isInWord(letter))
                m_words.back() += lowerCase({&letter, 1});
            previous = letter;
        }
    }

    // Each of these takes words with spaces between them.
    bool has(std::string_view words) const {
        return std::ranges::any_of(m_words, [&](const std::string& word) { return isAmong(word, words); });
    }
    bool hasOnly(std::string_view words) const {
        return !m_words.empty() &&
               std::ranges::all_of(m_words, [&](const std::string& word) { return isAmong(word, words); });
    }
    bool endsWith(std::string_view words) const { return !m_words.empty() && isAmong(m_words.back(), words); }
    bool take(std::string_view words) {
        return std::erase_if(m_words, [&](const std::string& word) { return isAmong(word, words); }) > 0;
    }
    bool empty() const { return m_words.empty(); }

private:
    static bool isAmong(std::string_view word, std::string_view words) {
        return std::ranges::count(wordsOf(words), word) > 0;
    }

    std::vector<std::string> m_words;
};

constexpr std::array<std::pair<TimeUnit, std::string_view>, 4> unitWords{{
    {TimeUnit::Seconds, "s sec secs second seconds"},
    {TimeUnit::Milliseconds, "ms msec millis millisecond milliseconds"},
    {TimeUnit::Samples, "sample samples nsamples"},
    {TimeUnit::FramesOfAnyLength, "frame frames nframes"},
}};

constexpr std::array<std::pair<Kind, std::string_view>, 3> timeWords{{
    {Kind::Start, "start begin onset offset starttime begintime tstart tmin xmin"},
    {Kind::End, "end stop until finish endtime stoptime tend tmax xmax"},
    {Kind::Duration, "duration dur length len"},
}};

constexpr std::string_view severalClassesWords = "labels classes categories tags targets mids genres";

FieldMeaning timeMeaningOf(NameWords words) {
    FieldMeaning meaning;
    const bool isCount = words.has("num n total samples nsamples frames nframes seconds secs");
    for (const auto& [unit, names] : unitWords)
        if (words.take(names))
            meaning.unit = unit;
    const bool isList = words.has("times");
    const bool saysTime = words.take("time times t");
    words.take("in audio wav clip file seg segment utt utterance chunk num n total idx index");
    for (const auto& [kind, names] : timeWords)
        if (meaning.kind == Kind::Other && words.take(names))
            meaning.kind = kind;
    if (meaning.kind == Kind::Other && words.hasOnly("from to") && (saysTime || meaning.unit != TimeUnit::Unstated))
        meaning.kind = words.take("from") ? Kind::Start : words.take("to") ? Kind::End : Kind::Other;
    if (meaning.kind == Kind::Other && meaning.unit != TimeUnit::Unstated && isCount && words.empty())
        meaning.kind = Kind::Duration;
    if (meaning.kind == Kind::Other &&
        (saysTime || meaning.unit == TimeUnit::Milliseconds || meaning.unit == TimeUnit::Seconds ||
         words.has("t0 t1 t2 timestamp timestamps alignment alignments segments "
                   "intervals boundaries onsets offsets starts ends durations beats "
                   "chunks vad tempo bpm speaking ts regions spans")))
        meaning.kind = Kind::Time;
    meaning.isOfClip = words.empty() && !isList;
    return meaning;
}

} // namespace

FieldMeaning meaningOf(std::string_view name) {
    NameWords words(name);
    if (words.endsWith("id domain lang language type"))
        return {};
    if (words.hasOnly("decoder input token ids") && words.has("ids") && words.has("input token"))
        return {.kind = Kind::Text, .isOfClip = false};
    // A number may end the name, as in "text2".
    const NameWords unnumbered(name.substr(0, name.find_last_not_of("0123456789") + 1));
    if (unnumbered.has("text texts txt transcript transcripts transcription sentence wrd words phn phones phoneme "
                       "phonemes phonetic orthographic char chars tokens translation lyrics verbatim ipa") ||
        unnumbered.hasOnly("answer content normalized normalised") || namesSpeakerCount(name)) {
        if (words.endsWith("source no number index quality name author"))
            return {};
        return {.kind = words.has("timestamps times ts start starts end ends durations") ? Kind::Time : Kind::Text,
                .isOfClip = !words.has("num n count length")};
    }
    // A numbered source, as in "source_1_path", is a target of source separation.
    if (words.has("orig original youtube yt") || (words.has("src source") && std::ranges::none_of(name, isDigit)))
        return {.kind = Kind::Origin};
    if (words.hasOnly("audio wav sample sampling rate samplerate framerate sr fs freq frequency hz") &&
        (words.has("rate samplerate framerate sr fs") || (words.has("sample sampling") && words.has("freq frequency"))))
        return {.kind = Kind::Rate};
    if (words.hasOnly("audio num n channels nchannels channel count") && words.has("channels nchannels count") &&
        words.has("channels nchannels channel"))
        return {.kind = Kind::Channels};
    if (words.hasOnly("audio wav file size filesize bytes num n") && words.has("size filesize bytes") &&
        words.has("audio wav file filesize bytes"))
        return {.kind = Kind::FileBytes};
    if (words.hasOnly("audio wav file format ext extension"))
        return {.kind = words.has("format ext extension") ? Kind::Format : Kind::Other};
    if (words.has("pitch f0 freq frequency midi"))
        return {.kind = Kind::Pitch};
    if (words.has(
            "snr sdr wer cer lufs loudness rms peak mos dnsmos pesq stoi c50 rt60 t60 drr bandwidth bitrate bitdepth "
            "md5 sha1 sha256 checksum embedding embeddings xvector ivector feats features mfcc fbank "
            "spectrogram") ||
        (words.has("bit bits") && words.has("depth rate sample")))
        return {.kind = Kind::Measure};
    const bool mayBeMusical = words.has("key note notes chord chords tonic tonality");
    FieldMeaning meaning = timeMeaningOf(std::move(words));
    meaning.mayBeMusical = mayBeMusical;
    return meaning;
}

bool namesClass(std::string_view name) {
    NameWords words(name);
    const bool hasClassWord = words.take(severalClassesWords);
    return (words.take("label class classid category tag target cls genre species") || hasClassWord) &&
           (words.empty() || words.hasOnly("primary secondary event sound audio scene weak positive human name names "
                                           "id ids idx index"));
}

bool namesSeveralClasses(std::string_view name) {
    const NameWords words(name);
    return words.has(severalClassesWords) || words.has("names ids");
}

bool mayHoldAnyClassName(std::string_view name) {
    return !NameWords(name).has("id ids idx index classid mids scene genre genres");
}

bool namesSpeakerCount(std::string_view name) {
    const NameWords words(name);
    return words.has("num n") && words.has("speakers spk");
}

std::string squashedName(std::string_view name) {
    std::string squashed = lowerCase(name);
    // Dots and slashes stay, so that a path on a list's first line is never taken for a header.
    std::erase_if(squashed, [](char letter) { return !isLower(letter) && (letter < '.' || letter > '9'); });
    return squashed;
}

} // namespace sonoloom
