"""The array functions of `metalwgsl`: every name in the `__all__` of these modules."""

from metalwgsl.tensor.bandwidth import *
from metalwgsl.tensor.intake import *
from metalwgsl.tensor.ops.contractions.einsum import *
from metalwgsl.tensor.ops.contractions.functions import *
from metalwgsl.tensor.ops.creation.functions import *
from metalwgsl.tensor.ops.creation.patterns import *
from metalwgsl.tensor.ops.elementwise.functions import *
from metalwgsl.tensor.ops.elementwise.fusion import *
from metalwgsl.tensor.ops.gathers.functions import *
from metalwgsl.tensor.ops.inspection.functions import *
from metalwgsl.tensor.ops.manipulation.axes import *
from metalwgsl.tensor.ops.manipulation.functions import *
from metalwgsl.tensor.ops.manipulation.joining import *
from metalwgsl.tensor.ops.mathematics.curves import *
from metalwgsl.tensor.ops.mathematics.elementary import *
from metalwgsl.tensor.ops.products.functions import *
from metalwgsl.tensor.ops.random.seeded import *
from metalwgsl.tensor.ops.reductions.functions import *
from metalwgsl.tensor.ops.reductions.softmax import *
from metalwgsl.tensor.ops.scans.functions import *
from metalwgsl.tensor.ops.sorts.functions import *
from metalwgsl.tensor.ops.spellings.names import *
from metalwgsl.tensor.ops.statistics.missing import *
from metalwgsl.tensor.ops.statistics.moments import *
from metalwgsl.tensor.ops.statistics.quantiles import *
from metalwgsl.tensor.planner import *
