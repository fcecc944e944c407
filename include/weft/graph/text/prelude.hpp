// The source of the prelude: `List`, `Option` and `Tree`, and the usual functions on them.
#pragma once

#include <string_view>

namespace weft::graph::detail {

/// No function calls another, so that a module can give any of these names a meaning of its own.
/// Each names in its signature all the types that it needs.
inline constexpr std::string_view prelude_text = R"(#[version = "0.0.5"]
type List[A] { Cons(A, List[A]), Nil }
type Option[A] { Some(A), None }
type Tree[A] { Rose(A, List[Tree[A]]) }

def @id[A](%x: A) -> A { %x }
def @compose[A, B, C](%outer: fn (B) -> C, %inner: fn (A) -> B) -> fn (A) -> C {
  fn (%x: A) { %outer(%inner(%x)) }
}
def @flip[A, B, C](%f: fn (A, B) -> C) -> fn (B, A) -> C { fn (%y: B, %x: A) { %f(%x, %y) } }
def @iterate[A](%f: fn (A) -> A, %times: int32) -> fn (A) -> A {
  let %go = fn (%x: A, %left: int32) { if (%left > 0) { %go(%f(%x), %left - 1) } else { %x } };
  fn (%x: A) { %go(%x, %times) }
}

def @hd[A](%list: List[A]) -> A { match? (%list) { Cons(%head, _) => %head } }
def @tl[A](%list: List[A]) -> List[A] { match? (%list) { Cons(_, %tail) => %tail } }
def @nth[A](%list: List[A], %n: int32) -> A {
  match? (%list) { Cons(%head, %tail) => if (%n == 0) { %head } else { @nth(%tail, %n - 1) } }
}
def @update[A](%list: List[A], %n: int32, %new: A) -> List[A] {
  match? (%list) {
    Cons(%head, %tail) =>
      if (%n == 0) { Cons(%new, %tail) } else { Cons(%head, @update(%tail, %n - 1, %new)) },
  }
}
def @length[A](%list: List[A]) -> int32 {
  match (%list) { Nil => 0, Cons(_, %tail) => @length(%tail) + 1 }
}
def @sum(%list: List[int32]) -> int32 {
  match (%list) { Nil => 0, Cons(%head, %tail) => %head + @sum(%tail) }
}
def @map[A, B](%f: fn (A) -> B, %list: List[A]) -> List[B] {
  match (%list) { Nil => Nil, Cons(%head, %tail) => Cons(%f(%head), @map(%f, %tail)) }
}
def @foldl[Total, A](%f: fn (Total, A) -> Total, %total: Total, %list: List[A]) -> Total {
  match (%list) { Nil => %total, Cons(%head, %tail) => @foldl(%f, %f(%total, %head), %tail) }
}
def @foldr[A, Total](%f: fn (A, Total) -> Total, %last: Total, %list: List[A]) -> Total {
  match (%list) { Nil => %last, Cons(%head, %tail) => %f(%head, @foldr(%f, %last, %tail)) }
}
def @foldr1[A](%f: fn (A, A) -> A, %list: List[A]) -> A {
  match? (%list) { Cons(%last, Nil) => %last, Cons(%head, %tail) => %f(%head, @foldr1(%f, %tail)) }
}
def @filter[A](%keep: fn (A) -> bool, %list: List[A]) -> List[A] {
  match (%list) {
    Nil => Nil,
    Cons(%head, %tail) =>
      %kept = @filter(%keep, %tail);
      if (%keep(%head)) { Cons(%head, %kept) } else { %kept },
  }
}
def @concat[A](%front: List[A], %back: List[A]) -> List[A] {
  match (%front) { Nil => %back, Cons(%head, %tail) => Cons(%head, @concat(%tail, %back)) }
}
def @rev[A](%list: List[A]) -> List[A] {
  let %go = fn (%left: List[A], %done: List[A]) {
    match (%left) { Nil => %done, Cons(%head, %tail) => %go(%tail, Cons(%head, %done)) }
  };
  %go(%list, Nil)
}
def @zip[A, B](%first: List[A], %second: List[B]) -> List[(A, B)] {
  match (%first, %second) {
    (Nil, _) => Nil,
    (_, Nil) => Nil,
    (Cons(%a, %more_a), Cons(%b, %more_b)) => Cons((%a, %b), @zip(%more_a, %more_b)),
  }
}
def @unfoldr[Seed, A](%step: fn (Seed) -> Option[(Seed, A)], %seed: Seed) -> List[A] {
  match (%step(%seed)) { None => Nil, Some((%next, %item)) => Cons(%item, @unfoldr(%step, %next)) }
}

def @omap[A, B](%f: fn (A) -> B, %option: Option[A]) -> Option[B] {
  match (%option) { None => None, Some(%x) => Some(%f(%x)) }
}
def @ofold[Total, A](%f: fn (Total, A) -> Total, %total: Total, %option: Option[A]) -> Total {
  match (%option) { None => %total, Some(%x) => %f(%total, %x) }
}

def @tmap[A, B](%f: fn (A) -> B, %tree: Tree[A]) -> Tree[B] {
  let %each = fn (%trees: List[Tree[A]]) {
    match (%trees) { Nil => Nil, Cons(%head, %tail) => Cons(@tmap(%f, %head), %each(%tail)) }
  };
  match (%tree) { Rose(%x, %children) => Rose(%f(%x), %each(%children)) }
}
def @tfold[Total, A](%f: fn (Total, A) -> Total, %total: Total, %tree: Tree[A]) -> Total {
  let %each = fn (%so_far: Total, %trees: List[Tree[A]]) {
    match (%trees) { Nil => %so_far, Cons(%head, %tail) => %each(@tfold(%f, %so_far, %head), %tail) }
  };
  match (%tree) { Rose(%x, %children) => %each(%f(%total, %x), %children) }
}
def @size[A](%tree: Tree[A]) -> int32 {
  let %each = fn (%trees: List[Tree[A]]) {
    match (%trees) { Nil => 1, Cons(%head, %tail) => @size(%head) + %each(%tail) }
  };
  match (%tree) { Rose(_, %children) => %each(%children) }
}
)";

}  // namespace weft::graph::detail
