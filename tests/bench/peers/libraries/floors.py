"""The part of a row's time that no engine can avoid: a copy of the clip, its FFTs alone, or the codec alone."""

import ctypes
import ctypes.util
import math
from ctypes import c_int, c_void_p

import numpy as np
import soxr
from cases import LOG_MEL

from libraries import Entry


def library(name, *returning_pointers):
    loaded = ctypes.CDLL(ctypes.util.find_library(name))
    for function in returning_pointers:
        getattr(loaded, function).restype = c_void_p
    return loaded


def at(array, index=0):
    return c_void_p(array.ctypes.data + index * array.itemsize)


def ffts(*batches):
    """Each batch is a size and a count of real FFTs. They run in FFTW, on one cached buffer, with measured plans."""
    fftw = library("fftw3f", "fftwf_plan_many_dft", "fftwf_alloc_real")
    plans = []
    for size, count in batches:
        source, target = (c_void_p(fftw.fftwf_alloc_real(ctypes.c_size_t(size))) for _ in range(2))
        half = ctypes.byref(c_int(size // 2))
        # A call from Python is worth several small FFTs, so each does a few.
        each = max(1, 16384 // size)
        plan = fftw.fftwf_plan_many_dft(1, half, each, source, None, 1, 0, target, None, 1, 0, -1, 0)
        plans += [c_void_p(plan)] * round(count / each)
        ctypes.memset(source, 0, 4 * size)
    return lambda: [fftw.fftwf_execute(plan) for plan in plans]


def mp3(samples, given_rate):
    rate = min(given_rate, 22050)  # The highest that LAME chooses for mono at 32 kbit/s.
    samples = soxr.resample(samples, given_rate, rate)
    lame, mpg123 = library("mp3lame", "lame_init"), library("mpg123", "mpg123_new")
    block = 4 * 1152
    coded, decoded = np.empty(4 * block, np.uint8), np.empty(4 * block, np.int16)

    def call():
        encoder, decoder = c_void_p(lame.lame_init()), c_void_p(mpg123.mpg123_new(None, None))
        settings = {"num_channels": 1, "in_samplerate": rate, "out_samplerate": rate, "brate": 32, "quality": 7}
        for name, value in settings.items():
            getattr(lame, f"lame_set_{name}")(encoder, value)
        lame.lame_set_bWriteVbrTag(encoder, 0)
        lame.lame_init_params(encoder)
        mpg123.mpg123_open_feed(decoder)
        done, room, total = ctypes.c_size_t(), ctypes.c_size_t(decoded.nbytes), 0
        for start in range(0, len(samples), block):
            first, frames = at(samples, start), min(block, len(samples) - start)
            size = lame.lame_encode_buffer_ieee_float(encoder, first, first, frames, at(coded), len(coded))
            mpg123.mpg123_decode(decoder, at(coded), ctypes.c_size_t(size), at(decoded), room, ctypes.byref(done))
            total += done.value // decoded.itemsize
        assert total > 0.9 * len(samples)
        lame.lame_close(encoder)
        mpg123.mpg123_delete(decoder)

    return call


def opus(samples, rate):
    libopus = library("opus", "opus_encoder_create", "opus_decoder_create")
    for_audio, set_bitrate, frames = 2049, 4002, rate // 50
    encoder = c_void_p(libopus.opus_encoder_create(rate, 1, for_audio, None))
    decoder = c_void_p(libopus.opus_decoder_create(rate, 1, None))
    libopus.opus_encoder_ctl(encoder, set_bitrate, 16000)
    packet, decoded = ctypes.create_string_buffer(1276), (ctypes.c_float * frames)()
    blocks = [at(samples, start) for start in range(0, len(samples), frames)]

    def call():
        for block in blocks:
            size = libopus.opus_encode_float(encoder, block, frames, packet, len(packet))
            assert libopus.opus_decode_float(decoder, packet, size, decoded, frames, 0) == frames

    return call


def gsm(samples, rate):
    libgsm = library("gsm", "gsm_create")
    narrow = (soxr.resample(samples, rate, 8000) * 32767).astype(np.int16)
    encoder, decoder = c_void_p(libgsm.gsm_create()), c_void_p(libgsm.gsm_create())
    packet, decoded = ctypes.create_string_buffer(33), (ctypes.c_int16 * 160)()

    def call():
        for start in range(0, len(narrow), 160):
            libgsm.gsm_encode(encoder, at(narrow, start), packet)
            assert libgsm.gsm_decode(decoder, packet, decoded) == 0

    return call


def entries(cases, material, samples, rate):
    frames = samples.shape[-1]
    window = 1024 if rate < 32000 else 3072
    vocoder = (window, 3 * frames / (window / 4))  # Two analyses and a synthesis for each hop.
    resampler = (4096, 2 * frames / 4096)
    size = 4 * 2 ** math.ceil(math.log2(rate / 2))
    response = (size, 2 * frames / (size - rate / 2))
    floors = {
        "copy": lambda: samples.copy,
        "vocoder": lambda: ffts(vocoder),
        "resampler": lambda: ffts(resampler),
        "response": lambda: ffts(response),
        "vocoder and resampler": lambda: ffts(vocoder, resampler),
        "two vocoders": lambda: ffts(vocoder, vocoder, resampler),
        "resampler and response": lambda: ffts(resampler, response),
        "mel": lambda: ffts((LOG_MEL["n_fft"], frames / LOG_MEL["hop_length"])),
        "fbank": lambda: ffts((2 ** math.ceil(math.log2(rate / 40)), frames / (rate / 100))),
        "mp3": lambda: mp3(samples, rate),
        "opus": lambda: opus(samples, rate),
        "gsm": lambda: gsm(samples, rate),
    }
    return {name: Entry(floors[case.floor]) for name, case in cases.items()}
