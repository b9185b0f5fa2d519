#pragma once

#include <optional>
#include <string>

// Whether what an order calls a thing is what the machine calls it. Case never matters.
namespace assay::report {

// The whole text. In `wanted`, * stands for anything.
bool text_matches(const std::string& wanted, const std::string& found);
// Whole words, so that A10 does not match A100, and 8480 does not match 8480+.
bool words_match(const std::string& wanted, const std::string& found);
// The same, with the words that quotes use and the driver leaves out: the form factor, and the memory's size.
bool gpu_model_matches(const std::string& wanted, const std::string& found, std::optional<double> memory_bytes);

// The 550.54 of ">= 550.54", "550.54+" or "550.54 or later". Nothing if it is not written as a minimum.
std::optional<std::string> minimum_version(const std::string& wanted);
// A VBIOS and a microcode revision count in hexadecimal.
enum class Digits { decimal, hexadecimal };
bool version_matches(const std::string& wanted, const std::string& found, Digits digits);

}  // namespace assay::report
