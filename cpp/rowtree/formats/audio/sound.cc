#include "rowtree/formats/audio/sound.h"

#ifdef ROWTREE_HAS_SNDFILE
#include <sndfile.h>
#endif
#ifdef ROWTREE_HAS_SOXR
#include <soxr.h>
#endif

#include "rowtree/base/bytes.h"
#include "rowtree/base/libraries.h"
#include "rowtree/formats/audio/containers.h"
#include "rowtree/threads/interrupt.h"

namespace rowtree {

Status CheckSampleLimit(int64_t frames, int64_t channels, int64_t max_samples) {
  if (frames <= max_samples / channels) return {};
  return Status::DataError("the sound has ", frames, " samples or more in each of ", channels,
                           " channels, past the limit of ", max_samples,
                           " in all: if that is true, raise Decode's max_samples");
}

#ifdef ROWTREE_HAS_SNDFILE

namespace {

// Lets libsndfile read from memory.
struct MemoryFile {
  std::string_view bytes;
  sf_count_t position = 0;

  static MemoryFile& Of(void* self) { return *static_cast<MemoryFile*>(self); }
  static sf_count_t Length(void* self) { return std::ssize(Of(self).bytes); }
  static sf_count_t Tell(void* self) { return Of(self).position; }
  static sf_count_t Seek(sf_count_t offset, int whence, void* self) {
    const sf_count_t from = whence == SEEK_SET ? 0 : whence == SEEK_CUR ? Tell(self) : Length(self);
    if (offset < -from || offset > INT64_MAX - from) return -1;
    return Of(self).position = from + offset;
  }
  static sf_count_t Read(void* to, sf_count_t count, void* self) {
    const std::string_view part = Of(self).bytes.substr(std::min(Tell(self), Length(self)), count);
    CopyBytes(part, static_cast<char*>(to));
    Of(self).position += std::ssize(part);
    return std::ssize(part);
  }
};

}  // namespace

Result<Sound> DecodeSound(std::string_view file, int64_t max_samples) {
  RT_TRY(CheckContainer(file));
  MemoryFile memory{file};
  SF_VIRTUAL_IO io{MemoryFile::Length, MemoryFile::Seek, MemoryFile::Read, nullptr,
                   MemoryFile::Tell};
  SF_INFO info{};
  const std::unique_ptr<SNDFILE, int (*)(SNDFILE*)> sound(
      sf_open_virtual(&io, SFM_READ, &info, &memory), sf_close);
  // The library's reason is in a global variable, which any other thread may have changed.
  if (!sound) return BadSound(file, "it is damaged, or in a rare encoding");
  if (info.samplerate > kMaxSampleRate)
    return BadSound(file, Cat("it claims ", info.samplerate, " samples a second"));
  const bool counted = info.frames < SF_COUNT_MAX && StatesLength(file);
  if (counted) RT_TRY(CheckSampleLimit(info.frames, info.channels, max_samples));

  constexpr int64_t kFramesAtOnce = 1 << 16;
  ArrayBuilder<float> samples;
  if (counted) samples.Reserve(info.frames * info.channels);
  for (int64_t frames = 0; frames < info.frames;) {
    RT_TRY(CheckInterrupt());
    const int64_t most = std::min(kFramesAtOnce, info.frames - frames);
    const int64_t read = sf_readf_float(sound.get(), samples.Peek(most * info.channels), most);
    if (sf_error(sound.get()) != SF_ERR_NO_ERROR) return BadSound(file, sf_strerror(sound.get()));
    if (read == 0 && counted)
      return BadSound(file, Cat("it has ", frames, " of its ", info.frames, " samples"));
    if (read == 0) break;
    samples.Extend(read * info.channels);
    RT_TRY(CheckSampleLimit(frames += read, info.channels, max_samples));
  }
  return Sound{info.samplerate, info.channels, std::move(samples).Finish()};
}

#else

// It is Misuse, since a missing library is no bad row that could be skipped.
Result<Sound> DecodeSound(std::string_view /*file*/, int64_t /*max_samples*/) {
  return Status::Misuse(CheckLibrary("sndfile", "decoding sound").message());
}

#endif

#ifdef ROWTREE_HAS_SOXR

Result<Sound> Resample(const Sound& sound, int64_t sample_rate, int64_t max_samples) {
  // This is the length that libsoxr gives, which it rounds to the nearest.
  const auto frames =
      static_cast<int64_t>(((__int128_t{2} * sound.frames() * sample_rate) + sound.sample_rate) /
                           (2 * sound.sample_rate));
  RT_TRY(CheckSampleLimit(frames, sound.channels, max_samples));
  const Array<float> samples(frames * sound.channels);
  const soxr_quality_spec_t quality = soxr_quality_spec(SOXR_HQ, 0);
  const soxr_runtime_spec_t one_thread = soxr_runtime_spec(1);
  size_t made = 0;
  const soxr_error_t error =
      frames == 0
          ? nullptr
          : soxr_oneshot(static_cast<double>(sound.sample_rate), static_cast<double>(sample_rate),
                         sound.channels, sound.samples.data(), sound.frames(), nullptr,
                         samples.data(), frames, &made, nullptr, &quality, &one_thread);
  if (error != nullptr)
    return Status::Invalid("the sound cannot be resampled (", error,
                           "): choose another sample_rate");
  return Sound{sample_rate, sound.channels,
               samples.Slice(0, static_cast<int64_t>(made) * sound.channels)};
}

#else

Result<Sound> Resample(const Sound& /*sound*/, int64_t /*sample_rate*/, int64_t /*max_samples*/) {
  return Status::Misuse(CheckLibrary("soxr", "resampling sound").message());
}

#endif

}  // namespace rowtree
