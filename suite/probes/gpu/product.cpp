#include "suite/probes/gpu/product.h"

#include <bit>

namespace assay {
namespace {

constexpr cuda::Word seed_a = 1;
constexpr cuda::Word seed_b = 2;

}  // namespace

std::int64_t shape_unit(const Rig& rig) {
    const auto fits =
        static_cast<std::uint64_t>(std::sqrt(static_cast<double>(rig.info().memory_bytes) / 8192));
    return std::min<std::int64_t>(1024, static_cast<std::int64_t>(std::bit_floor(fits)));
}

Matrices::Matrices(Rig& rig, cuda::Format format, const std::vector<Shape>& shapes)
    : rig_(rig), format_(format) {
    const auto room = [&](cuda::Format of, std::int64_t Shape::* rows, std::int64_t Shape::* columns) {
        std::int64_t items = 0;
        for (const Shape& shape : shapes) items = std::max(items, shape.*rows * shape.*columns);
        return rig.allocate(items * cuda::encoding_of(of).bytes);
    };
    a_ = room(format, &Shape::m, &Shape::k);
    b_ = room(format, &Shape::n, &Shape::k);
    d_ = room(cuda::result_of(format), &Shape::m, &Shape::n);
    const cuda::Word item_bytes = cuda::encoding_of(format).bytes;
    rig.launch(cuda::Operands{format, a_.as(), a_.bytes / item_bytes, seed_a});
    rig.launch(cuda::Operands{format, b_.as(), b_.bytes / item_bytes, seed_b});
}

std::vector<Routine> Matrices::routines(const Shape& shape, int most) const {
    std::vector<Routine> found =
        rig_.device().plan(Gemm{format_, shape.m, shape.n, shape.k, a_.as(), b_.as(), d_.as()}, most);
    if (!found.empty()) return found;
    throw ProbeFailure(Cause::library_missing,
                       "this cuBLASLt has no such product for this GPU; use a newer CUDA", rig_.info().uuid);
}

void Matrices::adopt(const Shape& shape, const Routine& routine) {
    result_bytes_ = shape.m * shape.n * cuda::encoding_of(cuda::result_of(format_)).bytes;
    erase();
    routine.run();
    const auto size = [](std::int64_t length) { return static_cast<cuda::Word>(length); };
    const cuda::CheckProduct check{format_,       d_.as(), size(shape.m), size(shape.n),
                                   size(shape.k), seed_a,  seed_b,        rig_.tally()};
    rig_.launch(check);
    if (const auto [right, fault] = rig_.take_tally(); right != check.squares()) {
        rig_.wrong(fmt::format("only {} of {} checked entries of a {} product were right", right,
                               check.squares(), shape.text()));
    }
    digest_ = rig_.digest(d_.as(), result_bytes_);
}

void Matrices::erase() const { rig_.device().clear(d_.as(), result_bytes_); }

void Matrices::check_again() {
    if (rig_.digest(d_.as(), result_bytes_) != digest_)
        rig_.wrong("the same matrix product gave two different results");
}

}  // namespace assay
