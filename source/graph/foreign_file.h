#pragma once

#include <span>
#include <string_view>

#include "core/status.h"

namespace strida {

// How the index of a TensorFlow checkpoint ends.
inline constexpr std::string_view kCheckpointMagic = "\x57\xFB\x80\x8B\x24\x75\x47\xDB";
inline constexpr std::string_view kCheckpointAdvice =
    "restore the checkpoint in TensorFlow, export the model with tf.saved_model.save, and convert that folder";
inline constexpr std::string_view kKerasAdvice = "load it in Keras, call model.export(FOLDER), and convert that";

bool IsLfsPointer(std::span<const std::byte> file);

// Fails, saying what the file is, if it is one of the things that people often get in place of a model.
Status RefuseForeignFile(std::span<const std::byte> file);

}  // namespace strida
