#include "suite/worker/probes/gpu_context/product.h"

#include <bit>

namespace assay::suite {
namespace {

constexpr cuda::Word seed_a = 1;
constexpr cuda::Word seed_b = 2;

Shape cube_of(std::int64_t side) { return {side, side, side}; }

}  // namespace

std::int64_t shape_unit(const GpuContext& context) {
    const auto fits =
        static_cast<std::uint64_t>(std::sqrt(static_cast<double>(context.info().memory_bytes) / 8192));
    return std::min<std::int64_t>(1024, static_cast<std::int64_t>(std::bit_floor(fits)));
}

cuda::Format training_format(const GpuContext& context) {
    return context.info().capability >= 80 ? cuda::Format::bf16 : cuda::Format::fp16;
}

Matrices::Matrices(GpuContext& context, cuda::Format format, const std::vector<Shape>& shapes)
    : context_(context), format_(format) {
    const auto room = [&](cuda::Format of, std::int64_t Shape::* rows, std::int64_t Shape::* columns) {
        std::int64_t items = 0;
        for (const Shape& shape : shapes) items = std::max(items, shape.*rows * shape.*columns);
        return context.allocate(static_cast<std::int64_t>(cuda::bytes_for(of, items)));
    };
    a_ = room(format, &Shape::m, &Shape::k);
    b_ = room(format, &Shape::n, &Shape::k);
    d_ = room(cuda::result_of(format), &Shape::m, &Shape::n);
    const cuda::Word item_bytes = cuda::encoding_of(format).bytes;
    context.launch(cuda::Operands{format, a_.as(), a_.bytes / item_bytes, seed_a});
    context.launch(cuda::Operands{format, b_.as(), b_.bytes / item_bytes, seed_b});
}

std::vector<Routine> Matrices::routines(const Shape& shape, int most) const {
    std::vector<Routine> found =
        context_.device().plan(Gemm{format_, shape.m, shape.n, shape.k, a_.as(), b_.as(), d_.as()}, most);
    if (!found.empty()) return found;
    throw GemmUnsupported("this cuBLASLt version does not support this GEMM on this GPU");
}

void Matrices::adopt(const Shape& shape, const Routine& routine) {
    result_bytes_ = shape.m * shape.n * cuda::encoding_of(cuda::result_of(format_)).bytes;
    erase();
    routine.run();
    const auto size = [](std::int64_t length) { return static_cast<cuda::Word>(length); };
    const cuda::CheckGemm check{format_,       d_.as(), size(shape.m), size(shape.n),
                                size(shape.k), seed_a,  seed_b,        context_.tally()};
    context_.launch(check);
    if (const auto [right, fault] = context_.take_tally(); right != check.squares()) {
        context_.wrong(fmt::format("only {} of {} checked entries of a {} GEMM were correct", right,
                                   check.squares(), shape.text()));
    }
    digest_ = context_.digest(d_.as(), result_bytes_);
}

void Matrices::erase() const { context_.device().clear(d_.as(), result_bytes_); }

void Matrices::check_again() {
    if (context_.digest(d_.as(), result_bytes_) != digest_)
        context_.wrong("the same GEMM gave two different results");
}

// The tally sums the digests, so one wrong bit in any of the results changes it.
double Matrices::run_checked(const Routine& routine, int count) {
    const cuda::Digest check{d_.as<cuda::Chunk>(), result_bytes_ / sizeof(cuda::Chunk), context_.tally(), true};
    erase();
    const double seconds = context_.timed(count, [&] {
        routine.run();
        context_.launch(check);
    });
    if (context_.take_tally().first != digest_ * count)
        context_.wrong("the same GEMM gave two different results");
    return seconds;
}

GemmLoad::GemmLoad(GpuContext& context)
    : context_(context),
      shape_(cube_of(8 * shape_unit(context))),
      matrices_(context, training_format(context), {shape_}),
      routine_(matrices_.routines(shape_, 1).front()) {
    matrices_.adopt(shape_, routine_);
    seconds_each_ = matrices_.run_checked(routine_, 1);
}

double GemmLoad::run_for(double seconds) {
    // The GPU idles for a moment after each batch, while its tally is read.
    constexpr double longest_batch = 0.25;
    const double end = now() + seconds;
    double busy = 0;
    double gemms = 0;
    while (gemms == 0 || now() < end) {
        const int batch = repeats(std::min(longest_batch, end - now()), seconds_each_);
        busy += matrices_.run_checked(routine_, batch);
        gemms += batch;
    }
    return gemms * shape_.operations() / busy;
}

Scalars GemmLoad::details() const {
    const DeviceInfo& info = context_.info();
    return {
        {"sums", fmt::format("{} {} sm{}x{}", shape_.text(), routine_.name, info.capability, info.processors)},
        {"digest", fmt::format("{:016x}", matrices_.digest())}};
}

}  // namespace assay::suite
