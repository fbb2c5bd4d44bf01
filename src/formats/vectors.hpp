#pragma once

// Vector code that is chosen when the program runs. A loop is written once, as a template over one
// of the three sets of operations below, and `with_vectors` compiles it for each kind of processor.
// All that lies between that call and an operation must be inlined, or it stays baseline code.

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace levada::detail {

enum class vector_level : unsigned char { baseline, avx2, avx512 };

/// The best that this processor has, within the limit.
vector_level vectors_in_use() noexcept;

/// For tests and benchmarks. Results are the same at every level.
void limit_vectors(vector_level most) noexcept;

/// The operations look at so many bytes, and give a bit for each.
inline constexpr std::size_t chunk_bytes = 64;

/// What every processor has.
struct baseline_vectors {
  static constexpr std::size_t bytes = 16;

  static std::uint64_t bits_where(const char* chunk, char wanted) noexcept {
    return bits_where_masked(chunk, '\xFF', wanted);
  }

  /// The bytes below a space.
  static std::uint64_t control_bits(const char* chunk) noexcept {
    return bits_where_masked(chunk, '\xE0', 0);
  }

  /// Writes `base` plus the place of each set bit, and gives their count. It may write up to
  /// `chunk_bytes` numbers in all.
  static std::size_t write_places(std::uint64_t bits, std::size_t base,
                                  std::uint32_t* out) noexcept {
    const auto count = static_cast<std::size_t>(std::popcount(bits));
    for (; bits != 0; out += 8) {
#pragma GCC unroll 8
      for (std::size_t index = 0; index < 8; ++index, bits &= bits - 1) {
        const int place = std::countr_zero(bits | (std::uint64_t{1} << 63U));
        out[index] = static_cast<std::uint32_t>(base + static_cast<std::size_t>(place));
      }
    }
    return count;
  }

  /// The same for `some` of the bits of `all`, whose places are counted among those of `all`.
  static std::size_t write_ranks(std::uint64_t some, std::uint64_t all, std::size_t base,
                                 std::uint32_t* out) noexcept {
    std::size_t count = 0;
    for (; some != 0; some &= some - 1) {
      const auto before = static_cast<std::size_t>(std::popcount(all & (some - 1) & ~some));
      out[count++] = static_cast<std::uint32_t>(base + before);
    }
    return count;
  }

 private:
  static std::uint64_t bits_where_masked(const char* chunk, char mask, char wanted) noexcept {
    std::uint64_t bits = 0;
#ifdef __x86_64__
#pragma GCC unroll 4
    for (std::size_t done = 0; done < chunk_bytes; done += sizeof(__m128i)) {
      __m128i part;
      std::memcpy(&part, chunk + done, sizeof(part));
      const __m128i equal = _mm_cmpeq_epi8(part & _mm_set1_epi8(mask), _mm_set1_epi8(wanted));
      bits |= static_cast<std::uint64_t>(_mm_movemask_epi8(equal)) << done;
    }
#else
    constexpr std::uint64_t ones = 0x0101010101010101U;
    constexpr std::uint64_t low_bits = 0x7F * ones;
    for (std::size_t done = 0; done < chunk_bytes; done += 8) {
      std::uint64_t word = 0;
      std::memcpy(&word, chunk + done, sizeof(word));
      word = std::endian::native == std::endian::big ? __builtin_bswap64(word) : word;
      word = (word & (ones * static_cast<unsigned char>(mask))) ^
             (ones * static_cast<unsigned char>(wanted));
      const std::uint64_t equal = ~(((word & low_bits) + low_bits) | word | low_bits);
      bits |= ((equal * 0x0002040810204081U) >> 56U) << done;
    }
#endif
    return bits;
  }
};

#ifdef __x86_64__

#define LEVADA_AVX2 gnu::target("avx2,bmi,bmi2,popcnt")
#define LEVADA_AVX512 gnu::target("avx512f,avx512bw,avx512dq,avx512vl,avx512vbmi2,bmi,bmi2,popcnt")

struct avx2_vectors : baseline_vectors {
  static constexpr std::size_t bytes = 32;

  [[LEVADA_AVX2]] static std::uint64_t bits_where(const char* chunk, char wanted) noexcept {
    std::uint64_t bits = 0;
    for (std::size_t done = 0; done < chunk_bytes; done += bytes) {
      __m256i part;
      std::memcpy(&part, chunk + done, bytes);
      const int equal = _mm256_movemask_epi8(_mm256_cmpeq_epi8(part, _mm256_set1_epi8(wanted)));
      bits |= std::uint64_t{static_cast<std::uint32_t>(equal)} << done;
    }
    return bits;
  }

  template <class Work>
  [[LEVADA_AVX2, gnu::flatten]] static auto run(Work& work) {
    return work(avx2_vectors());
  }
};

struct avx512_vectors {
  static constexpr std::size_t bytes = 64;

  [[LEVADA_AVX512]] static std::uint64_t bits_where(const char* chunk, char wanted) noexcept {
    return _mm512_cmpeq_epi8_mask(_mm512_loadu_si512(chunk), _mm512_set1_epi8(wanted));
  }

  [[LEVADA_AVX512]] static std::uint64_t control_bits(const char* chunk) noexcept {
    return _mm512_cmplt_epu8_mask(_mm512_loadu_si512(chunk), _mm512_set1_epi8(' '));
  }

  [[LEVADA_AVX512]] static std::size_t write_places(std::uint64_t bits, std::size_t base,
                                                    std::uint32_t* out) noexcept {
    constexpr std::int64_t first = 0x0706050403020100;
    constexpr std::int64_t step = 0x0808080808080808;
    const __m512i all = _mm512_set_epi64(first + (7 * step), first + (6 * step), first + (5 * step),
                                         first + (4 * step), first + (3 * step), first + (2 * step),
                                         first + step, first);
    const __m512i start = _mm512_set1_epi32(static_cast<int>(base));
    const auto count = static_cast<std::size_t>(std::popcount(bits));
    __m512i places = _mm512_maskz_compress_epi8(bits, all);
    std::size_t done = 0;
    do {
      __m128i sixteen;
      std::memcpy(&sixteen, &places, sizeof(sixteen));
      _mm512_storeu_si512(out + done,
                          _mm512_add_epi32(_mm512_maskz_cvtepu8_epi32(0xFFFF, sixteen), start));
      places = _mm512_maskz_alignr_epi32(0xFFFF, places, places, 4);
      done += 16;
    } while (done < count);
    return count;
  }

  [[LEVADA_AVX512]] static std::size_t write_ranks(std::uint64_t some, std::uint64_t all,
                                                   std::size_t base, std::uint32_t* out) noexcept {
    return write_places(_pext_u64(some, all), base, out);
  }

  template <class Work>
  [[LEVADA_AVX512, gnu::flatten]] static auto run(Work& work) {
    return work(avx512_vectors());
  }
};

#undef LEVADA_AVX2
#undef LEVADA_AVX512

#endif

/// Calls `work` with the best set of operations.
template <class Work>
auto with_vectors(Work work) {
#ifdef __x86_64__
  if (const vector_level level = vectors_in_use(); level != vector_level::baseline) {
    return level == vector_level::avx512 ? avx512_vectors::run(work) : avx2_vectors::run(work);
  }
#endif
  return work(baseline_vectors());
}

}  // namespace levada::detail
