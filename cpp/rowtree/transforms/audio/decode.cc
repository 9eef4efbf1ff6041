#include "rowtree/transforms/audio/decode.h"

#include "rowtree/data/column_builder.h"
#include "rowtree/data/job_budget.h"
#include "rowtree/transforms/file_value.h"

namespace rowtree::audio {
namespace {

// Calls `work` with the count of channels, which is a constant for stereo so that loops vectorise.
void WithChannels(const Sound& sound, auto work) {
  if (sound.channels == 2) return work(std::integral_constant<int64_t, 2>());
  work(sound.channels);
}

Sound MixDown(const Sound& sound) {
  const Array<float> means(sound.frames());
  WithChannels(sound, [&](auto channels) {
    const float* frame = sound.samples.data();
    for (float& mean : means) {
      float sum = frame[0];
      for (int64_t c = 1; c < channels; ++c) sum += frame[c];
      mean = sum / static_cast<float>(channels);
      frame += channels;
    }
  });
  return {sound.sample_rate, 1, means};
}

Column ByChannel(const Sound& sound) {
  const int64_t frames = sound.frames();
  if (sound.channels == 1) return {DType::kFloat32, 1, {frames}, sound.samples.AsBytes()};
  const Array<float> planes(sound.samples.size());
  WithChannels(sound, [&](auto channels) {
    for (int64_t c = 0; c < channels; ++c) {
      const float* const from = sound.samples.data() + c;
      float* const to = planes.data() + (c * frames);
      for (int64_t i = 0; i < frames; ++i) to[i] = from[i * channels];
    }
  });
  return {DType::kFloat32, 1, {sound.channels, frames}, planes.AsBytes()};
}

class DecodeSoundTransform : public Transform {
 public:
  DecodeSoundTransform(std::optional<int64_t> sample_rate, bool mono, int64_t max_samples)
      : sample_rate_(sample_rate), mono_(mono), max_samples_(max_samples) {}

  std::string Identify() const override {
    return Cat("audio.Decode(sample_rate=", sample_rate_ ? Cat(*sample_rate_) : "None",
               mono_ ? ", mono=True)" : ")");
  }
  bool opaque() const override { return true; }
  bool type_varies() const override { return !mono_; }

  Result<ValueType> Infer(const ValueType& input) const override {
    RT_TRY(CheckHoldsFile(input, "sound"));
    return ValueType{DType::kFloat32, {kVaries}};
  }

  Status Apply(const Column& input, const Draws& /*draws*/, Column* out) const override {
    *out = {};
    if (input.size() == 1) {
      RT_ASSIGN(*out, DecodeRow(input, 0));
      return {};
    }
    ColumnBuilder sounds(DType::kFloat32, 1);
    const auto add_rows = [&]() -> Status {
      for (int64_t row = 0; row < input.size(); ++row) {
        RT_TRY(CheckBudget(sounds.ByteSize(), JobBudget::Current()));
        RT_ASSIGN(const Column sound, DecodeRow(input, row));
        sounds.AddRows(sound, 0);
      }
      return {};
    };
    Status status = add_rows();
    *out = std::move(sounds).Finish();
    return status;
  }

 private:
  Result<Column> DecodeRow(const Column& input, int64_t row) const {
    RT_TRY(CheckHoldsFile({input.dtype(), {input.shape(row).begin(), input.shape(row).end()}},
                          "sound"));
    RT_ASSIGN(const Array<char> file, FileIn(input, row));
    RT_ASSIGN(Sound sound, DecodeSound({file.begin(), file.end()}, max_samples_));
    if (mono_ && sound.channels > 1) sound = MixDown(sound);
    if (sample_rate_ && *sample_rate_ != sound.sample_rate) {
      RT_ASSIGN(sound, Resample(sound, *sample_rate_, max_samples_));
    }
    return ByChannel(sound);
  }

  std::optional<int64_t> sample_rate_;
  bool mono_;
  int64_t max_samples_;
};

}  // namespace

Result<TransformPtr> Decode(std::optional<int64_t> sample_rate, bool mono, int64_t max_samples) {
  if (sample_rate && (*sample_rate < 1 || *sample_rate > kMaxSampleRate)) {
    return Status::Invalid("sample_rate must be 1 to ", kMaxSampleRate, ", not ", *sample_rate);
  }
  if (max_samples < 1 || max_samples > kMaxElements) {
    return Status::Invalid("max_samples must be 1 to ", kMaxElements, ", not ", max_samples);
  }
  return std::make_shared<DecodeSoundTransform>(sample_rate, mono, max_samples);
}

}  // namespace rowtree::audio
