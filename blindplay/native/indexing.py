"""Checks `array[i]` in one comparison, and steps through a `range` so that LLVM can often drop that one too.

Numba wraps a negative index round and then tests both ends, which takes seven instructions and delays the access.
"""

import operator
from functools import partial
from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.cpu import CPUContext


class QuickIndexing(CPUContext):
    def get_function(self, function: Any, sig: Any, *rest: Any, **keywords: Any) -> Any:
        if function == "iternext" and sig.args[0] == types.range_iter64_type:
            return partial(self._step, sig)
        if self.enable_boundscheck and getattr(function, "typing_key", None) in (operator.getitem, operator.setitem):
            array, index, *_ = sig.args
            if isinstance(array, types.Array) and array.ndim == 1 and isinstance(index, types.Integer) and index.signed:
                return partial(self._access, function, sig)
        return super().get_function(function, sig, *rest, **keywords)

    def _step(self, sig: Any, builder: Any, args: Any) -> Any:
        """Numba counts down beside the index, under a branch, which hides that the index stays below the stop."""
        steps = self.make_helper(builder, sig.args[0], args[0])
        index, left = builder.load(steps.iter), builder.load(steps.count)
        builder.store(builder.add(index, steps.step), steps.iter)
        builder.store(builder.sub(left, left.type(1)), steps.count)
        plain = builder.icmp_signed("==", steps.step, index.type(1))
        below, more = builder.icmp_signed("<", index, steps.stop), builder.icmp_signed(">", left, left.type(0))
        return cgutils.pack_struct(builder, [index, builder.select(plain, below, more)])

    def _access(self, function: Any, sig: Any, builder: Any, args: Any) -> Any:
        array, kind, *value = sig.args
        size = builder.extract_value(self.make_array(array)(self, builder, args[0]).shape, 0)
        index = self.cast(builder, args[1], kind, types.int64)
        place = cgutils.alloca_once_value(builder, index)
        with cgutils.if_unlikely(builder, builder.icmp_unsigned(">=", index, size)):
            builder.store(wrapped := builder.add(index, size), place)
            outside = builder.or_(builder.icmp_signed(">=", index, size), cgutils.is_neg_int(builder, wrapped))
            with builder.if_then(outside):
                self.call_conv.return_user_exc(builder, IndexError, ("index is out of bounds",))
        unsigned = sig.replace(args=(array, types.uint64, *value))  # which numba does not wrap
        access = self.subtarget(enable_boundscheck=False).get_function(function.typing_key, unsigned)
        return access(builder, [args[0], builder.load(place), *args[2:]])
