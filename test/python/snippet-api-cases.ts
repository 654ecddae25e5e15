/** Expressions of the snippet API. One that does not translate to Python by rule comes with its twin. */
export type Case = string | [snippet: string, python: string];

/** Made afresh for each case that names them. */
export const operands: Record<string, string> = {
  x: "torch.tensor([[0.5, -1.5, 2.5], [3.25, 0.75, -4.5]])",
  y: "torch.tensor([[2.5, 0.25, -3.5], [1.5, 0.75, 1.25]])",
  u: "torch.tensor([[0.1, 0.5, 0.9], [0.3, 0.7, 0.2]])",
  s: "torch.tensor([NaN, Infinity, -Infinity, -0.0, 1.5])",
  v: "torch.tensor([1.5, -2.5, 0.5])",
  n: "torch.tensor([[-7n, 7n, 0n], [12n, 3n, -7n]])",
  k: "torch.tensor([[3n, 2n, 1n], [5n, 4n, 2n]])",
  at: "torch.tensor([2n, 0n])",
  grid: "torch.tensor([[2n, 0n], [1n, 2n]])",
  mask: "torch.tensor([[true, false, true], [false, false, true]])",
  c: "torch.arange(24).view([2, 3, 4]).float()",
  q: "torch.arange(9).view([3, 3]).float()",
  o: "torch.empty([0])",
  oi: 'torch.empty([0], { dtype: "int64" })',
  ob: 'torch.empty([0], { dtype: "bool" })',
};

const words = (text: string) => text.trim().split(/\s+/);
const lines = (text: string) => text.trim().split(/\s*(?:\n|;)\s*/);

/** The method, the function with `out`, and unless `inPlace` is false, the in-place form. */
function forms(names: string, input: string, rest: string[], { out = "o", inPlace = true } = {}) {
  return words(names).flatMap((name) =>
    rest.flatMap((more) => [
      `${input}.${name}(${more})`,
      `torch.${name}(${[input, more, `{ out: ${out} }`].filter(Boolean).join(", ")})`,
      ...(inPlace ? [`${input}.${name}_(${more})`] : []),
    ]),
  );
}

const noInPlace = { inPlace: false };

export const cases: Record<string, Case[]> = {
  elementwise: [
    ...forms("exp exp2 expm1 log log2 log10 log1p sqrt rsqrt reciprocal sin cos tan", "u", [""]),
    ...forms("asin acos atan sinh cosh tanh asinh atanh erf erfc sigmoid", "u", [""]),
    ...forms("erfinv sinc deg2rad rad2deg", "u", [""]),
    ...forms("logaddexp2 heaviside", "x", ["y"], noInPlace),
    ...lines("u.logit(); u.logit(0.25); torch.xlogy(x, u); torch.isin(k, n, { invert: true })"),
    ...forms("acosh", "u.add(1)", [""]),
    ...forms("abs sign sgn floor ceil trunc frac round neg square", "x", [""]),
    ...forms("add sub mul div floorDivide remainder fmod copysign", "x", ["y", "2"]),
    ...forms("pow", "u", ["y", "2"]),
    ...forms("atan2 hypot", "x", ["y"]),
    ...forms("maximum minimum fmax fmin logaddexp max min", "x", ["y"], noInPlace),
    ...forms("lerp", "x", ["y, u", "y, 0.25"]),
    ...forms("addcmul addcdiv", "x", ["y, u"]),
    ...forms("clamp clip", "x", ["-1, 1", "null, y"]),
    ...forms("clampMin clampMax", "x", ["1", "y"]),
    ...forms("nanToNum", "s", ["", "1, 2, 3"]),
    ...forms("eq ne lt le gt ge", "x", ["y", "0.75"], { out: "ob" }),
    ...forms("logicalAnd logicalOr logicalXor", "n", ["mask"], { out: "ob" }),
    ...forms("logicalNot", "n", [""], { out: "ob" }),
    ...forms("signbit isposinf isneginf", "s", [""], { out: "ob", inPlace: false }),
    ...forms("bitwiseAnd bitwiseOr bitwiseXor", "n", ["k", "3"], { out: "oi" }),
    ...forms("bitwiseLeftShift bitwiseRightShift", "n", ["k", "3"], { out: "oi" }),
    ...forms("bitwiseNot", "n", [""], { out: "oi" }),
    ...lines(`
      x.aminmax(); x.aminmax({ dim: 1, keepdim: true }); x.aminmax().max; x.selectScatter(v, 0, 1)
      q.sliceScatter(x, { start: 1 }); q.sliceScatter(x.t(), 1, 0, 3, 2); torch.sum(x, 1, { out: oi })
      x.relu(); x.relu_(); x.softmax(1); x.logSoftmax({ dim: 0, dtype: "float64" })
      x.round({ decimals: 1 }); x.round_({ decimals: 1 }); torch.rsub(x, 1); torch.sub(1, x)
      n.div(k, { roundingMode: "trunc" }); n.div_(2, { roundingMode: "floor" })
      torch.div(n, k, { roundingMode: "floor", out: oi }); n.remainder(3); n.fmod(3)
      torch.pow(2, x); x.addcmul(y, u, { value: 2 }); x.clamp({ max: 1 }); s.nanToNum({ posinf: 9 })
      x.maskedFill(mask, -Infinity); x.maskedFill_(mask, y.sum()); x.where(mask, y)
      torch.where(mask, x.half(), 0); torch.where(mask, 1, 0); torch.where(mask, n, 0.5)
      torch.where(mask); torch.where(mask, x, y, { out: o })
      s.isnan(); s.isinf(); s.isfinite(); n.isfinite(); x.equal(y); x.equal(x)
      s.isclose(s); s.isclose(s, { equalNan: true }); x.isclose(y, 0.5, 1); n.isclose(k, { atol: 2 })
      x.allclose(y); x.allclose(x.add(0.000001))
    `),
  ],
  reductions: [
    ...forms("sum mean nansum prod amax amin logsumexp var std", "x", ["1", "0, true"], noInPlace),
    ...forms("argmax argmin", "x", ["", "1, true"], { out: "oi", inPlace: false }),
    ...forms("any all", "mask", ["", "0", "[0, 1], true"], { out: "ob", inPlace: false }),
    ...forms("max min median cummax cummin sort topk", "x", ["1"], {
      out: "[o, oi]",
      inPlace: false,
    }),
    ...forms("cumsum cumprod", "x", ["1"]),
    ...lines(`
      x.max(); x.min(); x.median(); x.prod(); x.amax(); s.nansum(); n.cumsum({ dim: 0, dtype: "float32" })
      x.max({ dim: 0, keepdim: true }).values; x.min(1).indices; n.countNonzero(); n.countNonzero([1])
      x.var(); x.var(false); x.std({ dim: 1, correction: 0, keepdim: true }); x.var(1, false, true)
      torch.varMean(x, 1); torch.stdMean(x); x.norm(); x.norm(1, 0); x.norm({ p: Infinity, dim: [1] })
      torch.linalg.vectorNorm(x); torch.linalg.vectorNorm(x, { ord: 3, dim: 1, keepdim: true })
      x.kthvalue(2); q.trace(); at.bincount({ minlength: 4 }); n.uniqueConsecutive({ returnCounts: true })
      x.diff(); x.diff(2); mask.diff({ dim: 0 }); x.diff({ prepend: y, append: u })
      x.sort({ descending: true }); n.sort({ dim: 0, stable: true }); x.argsort(0, true); x.topk(2, 1, false)
      n.unique(); n.unique({ returnCounts: true }); n.unique({ returnInverse: true, returnCounts: true })
      torch.searchsorted(v.sort().values, x); torch.searchsorted(v.sort().values, 0.5, { right: true })
      torch.bucketize(x, v.sort().values, { outInt32: true })
    `),
  ],
  indexing: [
    ...forms("gather", "x", ["1, grid"], noInPlace),
    ...forms("scatter", "x", ["1, grid, y", "1, grid, 9"]),
    ...forms("scatterAdd", "x", ["1, grid, y"]),
    ...forms("indexSelect", "x", ["1, at"], noInPlace),
    ...lines(`
      q.indexAdd(0, at, x, { alpha: 2 }); q.indexAdd_(0, at, x); q.indexCopy(0, at, x); q.indexCopy_(0, at, x)
      x.indexFill(1, at, 9); x.indexFill_(1, at, y.sum()); x.maskedSelect(mask)
      x.take(grid); x.maskedScatter(mask, y); x.maskedScatter_(mask, y); x.scatterReduce_(1, grid, y, "sum")
      x.scatterReduce(1, grid, y, { reduce: "amax", includeSelf: false })
      n.nonzero(); n.nonzero({ asTuple: true }); q.indexPut([at], v); q.indexPut_([grid], v, true)
    `),
    ...[
      ["mask", "mask"],
      ['mask, "1:3"', "mask, 1:3"],
      ["mask, [1]", "mask, [1]"],
      ['":", at', ":, at"],
      ['[1, 0], ":", at', "[1, 0], :, at"],
      ['1, ":", grid', "1, :, grid"],
      ['"...", null, [true, false, true, false]', "..., None, [True, False, True, False]"],
      ["k.min(), -1", "k.min(), -1"],
      ["mask.any()", "mask.any()"],
      ['":", "1:", 0', ":, 1:, 0"],
    ].flatMap(([ours, theirs]): Case[] => [
      [`c.index([${ours}])`, `c[${theirs}]`],
      [`c.indexPut_([${ours}], -1)`, `assigned(c, at_[${theirs}], -1)`],
      [`c.indexPut_([${ours}], x.sum())`, `assigned(c, at_[${theirs}], x.sum())`],
    ]),
  ],
  shapes: [
    ...forms("tril triu", "q", ["", "1"]),
    ...lines(`
      torch.cat([x, n]); torch.cat([x, y], 1, { out: o }); torch.stack([x, y], { dim: -1 })
      c.split(3, 2); c.split([1, 2], { dim: 1 }); c.chunk(2, 1); o.chunk(2); c.unbind(); c.unbind(-1)
      x.repeat([2, 1, 2]); x.tile([2]); x.repeatInterleave(2); x.repeatInterleave(2, 0); x.repeatInterleave(at, { dim: 0 })
      x.flip([0]); x.flip({ dims: [0, 1] }); x.roll(1); x.roll([1, -1], [0, 1]); v.diag(1); q.diag(-1)
      c.diagonal(1, 1, 2); q.diagonal(); c.unfold(2, 2, 2); c.asStrided([2, 2], [1, 5], 3)
      c.movedim(0, -1); c.movedim([0, 2], [1, 0]); c.unflatten(2, [2, -1]); c.permute([1, 2, 0]).flatten(1)
      x.flatten().viewAs(y); x.t().reshapeAs(y); v.expandAs(x); v.broadcastTo([2, 3]); v.expand([1, 3]).squeeze()
      x.diagEmbed(1); x.T; c.mT; c.ndim; c.dim(); c.numel(); c.size(); c.size(-1); c.stride(); c.isContiguous()
      x.isFloatingPoint(); n.elementSize(); x.t_(); x.unsqueeze_(0); x.unsqueeze(0).squeeze_(0)
      c.select(1, 2); c.narrow(2, 1, 2); x.detach(); x.reshape([3, 2]); c.transpose(0, 2).contiguous()
      x.copy_(v); x.fill_(2); x.zero_(); n.typeAs(x); x.sum().item()
      u.short(); u.char(); u.byte(); x.int(); x.long(); x.bool(); x.half(); x.bfloat16(); x.double(); x.cpu()
    `),
    ["n.toList()", "n.tolist()"],
    ["n.toBigIntList()", "n.tolist()"],
    ["n.sum().itemBigInt()", "n.sum().item()"],
  ],
  "stride order": lines(`
    x.t().exp(); x.t().add(1); x.t().add(y.t().contiguous()); y.t().contiguous().add(x.t()); x.t().gt(0)
    c.permute([2, 0, 1]).clone(); c.permute([1, 2, 0]).to("float64"); c.permute([2, 0, 1]).mul(v)
    torch.zerosLike(x.t()); torch.fullLike(c.mT, 2); c.mT.narrow(1, 1, 2).clone(); v.expand([2, 3]).clone()
    x.t().maskedFill(mask.t(), 0); torch.where(mask.t(), x.t(), 0); x.t().softmax(0); x.t().cumsum(0)
    x.t().relu().t().view([6]); x.t().clamp(0, 1); x.t().remainder(2); n.t().bitwiseNot(); x.t().flip([0])
  `),
  products: [
    ...forms("mm", "x", ["q"], noInPlace),
    ...forms("bmm", "c", ["c.mT"], noInPlace),
    ...forms("mv", "x", ["v"], noInPlace),
    ...forms("outer", "v", ["v"], noInPlace),
    ...forms("addmm", "x", ["y, q"]),
    ...forms("baddbmm", "c", ["q.expand([2, 3, 3]), c.neg()"]),
    ...forms("addmv", "v", ["q, v.neg()"]),
    ...lines(`
      q.addbmm(c, c.mT, { beta: 2 }); q.addr(v, v); c.matmul(c.select(0, 0).T); c.matmul(c.sum([0, 1]))
      v.vdot(v); v.dot(v); v.matmul(v); x.matmul(v); v.matmul(q); x.matmul(q); c.mT.matmul(v); c.mT.matmul(q)
      v.matmul(c); q.matmul(c); c.matmul(c.mT); c.unsqueeze(1).matmul(c.mT); n.matmul(k.T)
      torch.einsum("ij,jk->ik", x, q); torch.einsum("ij,kj", [x, y]); torch.einsum("ii", q); torch.einsum("ii->i", q)
      torch.einsum("...ij,...kj->...ik", c, c.unsqueeze(1)); torch.einsum("i,j->ji", v, at); torch.einsum("bij->", c)
      torch.einsum("bi,ij,bj->b", x, q, y); torch.einsum("ba", x); torch.einsum("ij,ij->i", x, y.narrow(1, 0, 1))
      torch.cdist(x, q); torch.cdist(x, q, 1); torch.cdist(c.mT, q, { computeMode: "use_mm_for_euclid_dist" })
    `),
  ],
  creation: lines(`
    torch.finfo("float16").min; torch.finfo("bfloat16").max; torch.finfo().max; torch.iinfo("int16").min
    1 / torch.finfo("float32").eps; 1 / torch.finfo("bfloat16").tiny; torch.finfo("float64").max
    torch.linspace(0, 1, 5); torch.linspace(-2, 9, { steps: 3, dtype: "int32" }); torch.eye(2)
    torch.logspace(0, 2, 3); torch.logspace(-1, 3, 5, { base: 2 }); torch.trilIndices(3, 4); torch.triuIndices(3, 4, 1)
    torch.zeros([2]); torch.ones([2]); torch.full([2], 1.5); torch.onesLike(n); torch.emptyLike(x).zero_()
    n.newZeros([2]); n.newOnes([1], { dtype: "float16" }); x.newEmpty([2]).zero_(); n.newFull([2], 3); x.newTensor([1n])
    x.random_(9); x.random_(-3, 4); x.random_(); x.bernoulli_(0.3); x.bernoulli_(x.sigmoid())
    x.sigmoid().bernoulli(); x.exp().multinomial(2); x.exp().multinomial(9, true)
    x.uniform_(); x.uniform_(-2, 3); x.normal_(); x.normal_({ std: 0.5 }); torch.randLike(x.t())
  `),
};
