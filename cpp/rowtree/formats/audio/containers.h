// Finding the damage that libsndfile passes over, where it would give a shorter sound.
#pragma once

#include "rowtree/base/status.h"

namespace rowtree {

// Returns "WAV", "FLAC", "Ogg", "MP3" or "AIFF", going by the first bytes, or else an empty view.
std::string_view SoundFormatOf(std::string_view file);

// Fails if libsndfile would give only a part of the sound, or if that cannot be told of its format.
Status CheckContainer(std::string_view file);

// Returns false for an MP3 file that does not say how long it is. Its length is then an estimate.
bool StatesLength(std::string_view file);

Status BadSound(std::string_view file, std::string_view fault);

}  // namespace rowtree
