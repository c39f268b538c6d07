// What operations compute, where that takes more than one instruction. Operands are of one type.
#pragma once

#include "array/code/code.hpp"

namespace kerntap::fusion::recipe {

Term add(const Terms& x);
Term subtract(const Terms& x);
Term multiply(const Terms& x);
Term divide(const Terms& x);
Term floor_divide(const Terms& x);
Term remainder(const Terms& x);
Term fmod(const Terms& x);
Term pow(const Terms& x);
Term minimum(const Terms& x);
Term maximum(const Terms& x);
Term equal(const Terms& x);
Term less(const Terms& x);
Term less_equal(const Terms& x);
Term left_shift(const Terms& x);
Term right_shift(const Terms& x);
Term negative(const Terms& x);
Term abs(const Terms& x);
Term sign(const Terms& x);
Term square(const Terms& x);
Term reciprocal(const Terms& x);
Term isnan(const Terms& x);
Term isinf(const Terms& x);
Term angle(const Terms& x);
Term where(const Terms& x);

}  // namespace kerntap::fusion::recipe
