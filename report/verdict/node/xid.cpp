// NVIDIA's Xid codes. The classes follow the actions in its Xid catalog: a part that needs service is hardware,
// one that needs a reset may be the driver, and the rest are the application's.
#include <fmt/core.h>

#include "report/base/text.h"
#include "report/verdict/node/log_rules.h"

namespace assay::report {
namespace {

enum class XidClass { hardware, corrected, driver, application, by_line };

struct XidCode {
    int code;
    XidClass fault;
    const char* what;
};

constexpr std::array xid_codes{
    XidCode{8, XidClass::application, "a channel stopped"},
    XidCode{11, XidClass::application, "a bad command stream"},
    XidCode{13, XidClass::application, "a kernel raised an exception"},
    XidCode{25, XidClass::application, "a bad command stream"},
    XidCode{31, XidClass::application, "a bad memory address"},
    XidCode{32, XidClass::driver, "a corrupt command stream"},
    XidCode{38, XidClass::driver, "a firmware error"},
    XidCode{43, XidClass::application, "a channel was stopped after its fault"},
    XidCode{45, XidClass::application, "a channel was cleaned up"},
    XidCode{46, XidClass::driver, "the GPU timed out"},
    XidCode{48, XidClass::hardware, "a double-bit ECC error"},
    XidCode{54, XidClass::hardware, "auxiliary power is not connected"},
    XidCode{61, XidClass::driver, "a microcontroller hit a breakpoint"},
    XidCode{62, XidClass::driver, "a microcontroller halted"},
    XidCode{63, XidClass::corrected, "a memory row was marked for remapping"},
    XidCode{64, XidClass::hardware, "a memory row could not be remapped"},
    XidCode{68, XidClass::application, "a video decoder exception"},
    XidCode{69, XidClass::application, "a graphics class error"},
    XidCode{74, XidClass::hardware, "an NVLink error"},
    XidCode{79, XidClass::hardware, "the GPU fell off the bus"},
    XidCode{80, XidClass::driver, "a command stream failed its checksum"},
    XidCode{92, XidClass::corrected, "a high rate of single-bit ECC errors"},
    XidCode{93, XidClass::corrected, "the InfoROM passed its wear limit"},
    XidCode{94, XidClass::hardware, "an uncorrected memory error, contained"},
    XidCode{95, XidClass::hardware, "an uncorrected memory error, not contained"},
    XidCode{109, XidClass::driver, "a context switch timed out"},
    XidCode{110, XidClass::driver, "a security fault"},
    XidCode{119, XidClass::driver, "the GPU's system processor did not answer"},
    XidCode{120, XidClass::driver, "an error of the GPU's system processor"},
    XidCode{121, XidClass::corrected, "an error on the chip-to-chip link"},
    XidCode{123, XidClass::driver, "a write to its flash memory failed"},
    XidCode{136, XidClass::hardware, "a link failed to train"},
    XidCode{137, XidClass::application, "a forbidden access over NVLink"},
    XidCode{140, XidClass::hardware, "an unrecovered ECC error"},
    XidCode{141, XidClass::application, "an error on CUDA's fast path"},
    XidCode{143, XidClass::driver, "the GPU failed to start"},
    XidCode{151, XidClass::driver, "a key could not be rotated"},
    XidCode{154, XidClass::by_line, "the GPU's recovery action changed"},
    XidCode{155, XidClass::driver, "software took an NVLink down"},
    XidCode{156, XidClass::corrected, "a part of the GPU was retired"},
    XidCode{157, XidClass::hardware, "a part of the GPU could not be retired"},
    XidCode{158, XidClass::driver, "a fatal time-out"},
    XidCode{159, XidClass::driver, "an error on the link to the CPU"},
    XidCode{160, XidClass::corrected, "a memory channel was retired"},
    XidCode{161, XidClass::hardware, "a memory channel could not be retired"},
    XidCode{162, XidClass::corrected, "power smoothing came back on"},
    XidCode{163, XidClass::corrected, "power smoothing went off"},
    XidCode{164, XidClass::corrected, "power smoothing is near the end of its life"},
    XidCode{165, XidClass::driver, "power smoothing is worn out"},
    XidCode{166, XidClass::driver, "traffic came before an NVLink was encrypted"},
    XidCode{167, XidClass::hardware, "a fatal PCIe time-out"},
    XidCode{168, XidClass::hardware, "errors have reduced its memory"},
    XidCode{169, XidClass::driver, "the security microcontroller halted"},
    XidCode{170, XidClass::driver, "an NVLink interrupt in confidential mode"},
    XidCode{171, XidClass::hardware, "an uncorrectable DRAM error"},
    XidCode{172, XidClass::hardware, "an uncorrectable SRAM error"},
};

struct XidRange {
    int first, last;
    XidClass fault;
    const char* what;
};

constexpr const char* engine_error = "a copy, video or image engine raised an error";
constexpr std::array xid_ranges{
    XidRange{39, 41, XidClass::application, engine_error},
    XidRange{70, 72, XidClass::application, engine_error},
    XidRange{75, 77, XidClass::application, engine_error},
    XidRange{82, 86, XidClass::application, engine_error},
    XidRange{88, 89, XidClass::application, engine_error},
    XidRange{96, 105, XidClass::application, engine_error},
    XidRange{126, 135, XidClass::application, engine_error},
    XidRange{139, 139, XidClass::application, engine_error},
    XidRange{144, 150, XidClass::by_line, "an NVLink error"},
};

std::optional<XidCode> xid_in(int code, const std::string& line) {
    std::optional<XidCode> xid;
    for (const XidRange& range : xid_ranges) {
        if (code >= range.first && code <= range.last) xid = {code, range.fault, range.what};
    }
    if (const auto* listed = std::ranges::find(xid_codes, code, &XidCode::code); listed != xid_codes.end())
        xid = *listed;
    if (!xid || xid->fault != XidClass::by_line) return xid;
    // NVLink 5's lines say whether the error is fatal, and a recovery action can change back to none.
    const bool is_harmless = contains(line, " Nonfatal ") || contains(line, "to 0x0 (None)");
    xid->fault = contains(line, " Fatal ") ? XidClass::hardware
                 : is_harmless             ? XidClass::corrected
                                           : XidClass::driver;
    return xid;
}

}  // namespace

LogMeaning meaning_of_xid(int code, const std::string& line) {
    const std::optional<XidCode> known = xid_in(code, line);
    if (!known) {
        return {"xid-unknown",
                "",
                fmt::format("Xid {}, which this Assay release does not recognise", code),
                Severity::incomplete,
                Severity::warning,
                "Look the code up in NVIDIA's Xid catalog."};
    }
    const auto said = [&](const char* kind) { return fmt::format("Xid {}, {}: {}", code, kind, known->what); };
    switch (known->fault) {
        case XidClass::hardware:
            return {"xid-hardware",           "",
                    said("a hardware fault"), Severity::reject,
                    Severity::incomplete,     "Service or replace this GPU."};
        case XidClass::corrected:
            return {"xid-corrected",   "",           said("a corrected hardware fault"),
                    Severity::warning, std::nullopt, "Reset this GPU. If it happens again, replace it."};
        case XidClass::by_line:
        case XidClass::driver:
            return {
                "xid-driver",
                "",
                said("a fault of the driver or firmware"),
                Severity::incomplete,
                Severity::warning,
                "Reset this GPU and run again. If it happens again with a current driver, replace the GPU."};
        case XidClass::application: break;
    }
    return {"xid-application",
            "",
            said("an application's fault"),
            Severity::warning,
            std::nullopt,
            "The hardware needs no action. Check the program that ran on this GPU."};
}

}  // namespace assay::report
