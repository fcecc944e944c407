// The rule that computes producers inside a stage's outer loops, a strip at a time, so that what
// they write is still in the cache when it is read.
#pragma once

#include <cstdint>

#include <weft/autoschedule/contraction.hpp>
#include <weft/autoschedule/reduce_across.hpp>

namespace weft::detail::automatic {

/// A stage of a group, and for each outer loop of the group's root, its own axis that follows it.
struct Member {
  OperationId id = OperationId::none;
  Vector<VarId> follows{};
  bool overlaps = false;  ///< Neighbouring strips need some of the same elements.
};

/// The producers that can be computed inside the first `depth` spatial loops of a root stage with
/// no work repeated, but for the overlap of strips.
class Fusion {
 public:
  constexpr Fusion(const Job& root, int depth) : depth(depth), pipeline_(root.pipeline) {
    Member first{root.id};
    for (int i = 0; i < depth; ++i) {
      first.follows.push_back(root.spatial[i].var);
    }
    add(first);
    work = root.work();
    row_points = Job::points_of(root.spatial, depth) * root.terms();
    // Each reader is before its producers, and a stage that nothing here reads ends the search.
    for (int i = pipeline_.order.find(root.id) - 1;
         i >= 0 && members.size() < most_members && i >= reach_; --i) {
      consider(pipeline_.order[i]);
    }
  }

  int depth;
  Vector<Member> members;  ///< The root first
  bool has_contraction = false;
  bool overlaps = false;
  double work = 0;
  double row_points = 0;  ///< The most that a stage has for one step of the last outer loop

 private:
  static constexpr int most_members = 32;
  static constexpr int longest_search = 256;

  constexpr void add(const Member& member) {
    members.push_back(member);
    positions_.set(member.id, members.size());
    reach_ = pipeline_.order.find(member.id) - longest_search;
  }

  constexpr void consider(OperationId id) {
    if (!pipeline_.can_move(id) || pipeline_.uses_of(id).empty() ||
        pipeline_.state[id].scan != OperationId::none) {
      return;
    }
    Member member{id};
    member.follows.assign(depth, VarId::none);
    for (const Use& use : pipeline_.uses_of(id)) {
      const int position = positions_.get(use.reader);
      if (position == 0 || !tie(member, members[position - 1], use.load)) {
        return;
      }
    }
    const Job job(pipeline_, id);
    const Contraction contraction = find_contraction(job);
    if (contraction.exists() ? !suits(job, contraction, member) : rereads(job, member)) {
      return;
    }
    has_contraction = has_contraction || contraction.exists();
    overlaps = overlaps || member.overlaps;
    work += job.work();
    const double points =
        Job::points_of(job.spatial) * job.terms() / (pipeline_.points_of(member.follows) + 1e-3);
    row_points = points > row_points ? points : row_points;
    add(member);
  }

  /// Strips must be of its rows, and the other operand must be worth packing once for many strips.
  static constexpr bool suits(const Job& job, const Contraction& contraction,
                              const Member& member) {
    return job.spatial[contraction.row].var == member.follows.back() && !member.overlaps &&
           is_resident(job, contraction);
  }

  /// Whether each strip would go through all of a long operand again.
  constexpr bool rereads(const Job& job, const Member& member) const {
    for (const Read& read : job.reads) {
      if (job.terms() > few_terms && !job.moves(read, {.axis = {}, .var = member.follows.back()}) &&
          job.moves(read, job.reducing.back()) && pipeline_.program[read.load].operands.count > 1) {
        return true;
      }
    }
    return false;
  }

  /// Finds which axes of `member` follow the outer loops, going by one read.
  constexpr bool tie(Member& member, const Member& reader, ExprId id) const {
    Program& program = pipeline_.program;
    const ExprNode& load = program[id];
    for (int loop = 0; loop < depth; ++loop) {
      int dimension = -1;
      for (int i = 0; i < load.operands.count; ++i) {
        const std::int64_t step = step_of(program, load.index(i), reader.follows[loop]);
        if (step != 0 && (dimension >= 0 || step < 0 || step > 4)) {
          return false;
        }
        dimension = step != 0 ? i : dimension;
      }
      if (dimension < 0) {
        return false;
      }
      const VarId axis = pipeline_.state[member.id].axes[dimension];
      const bool is_exact = load.index(dimension) == program.use(reader.follows[loop]);
      if ((member.follows[loop] != VarId::none && member.follows[loop] != axis) ||
          (!is_exact && (loop + 1 < depth || !is_near(load.index(dimension), reader, loop)))) {
        return false;
      }
      member.follows[loop] = axis;
      member.overlaps = member.overlaps || !is_exact || reader.overlaps;
    }
    return true;
  }

  /// Whether, for one step of the loop, the index stays within a short window.
  constexpr bool is_near(ExprId index, const Member& reader, int loop) const {
    Vector<VarId> others = pipeline_.state[reader.id].axes;
    others.append(pipeline_.state.stage(reader.id).formula.reduce_axes);
    for (const VarId var : others) {
      const std::int64_t step = step_of(pipeline_.program, index, var);
      if (var != reader.follows[loop] && step != 0 &&
          (step > 4 || step < -4 || pipeline_.points_of({var}) > 16)) {
        return false;
      }
    }
    return true;
  }

  Pipeline& pipeline_;
  IdMap<OperationId, int> positions_;  ///< In `members`, counting from 1
  int reach_ = 0;
};

/// How many outer loops let the most producers in; of those, the most that leave a strip some work.
/// 0 if none does.
constexpr int choose_depth(const Job& root, int deepest) {
  int best = 0;
  int most = 1;
  for (int depth = 1; depth <= deepest; ++depth) {
    const Fusion fusion(root, depth);
    const auto steps = static_cast<double>(root.spatial[depth - 1].size);
    if (fusion.members.size() > most ||
        (best > 0 && fusion.members.size() == most && fusion.row_points * steps >= 512)) {
      best = depth;
      most = fusion.members.size();
    }
  }
  return best;
}

/// Cuts the root's outer loops to suit the group.
constexpr Sharing sharing_for(const Job& root, const Fusion& fusion) {
  Sharing sharing{.depth = fusion.depth, .work = fusion.work};
  if (fusion.has_contraction || find_contraction(root).exists()) {
    sharing.strip = 24;
    sharing.strips_in_task = 24;
    return sharing;
  }
  while (fusion.row_points * static_cast<double>(sharing.strip) <
             (sharing.strip == 1 ? 256 : 2048) &&
         sharing.strip < 2048) {
    sharing.strip *= 2;
  }
  if (fusion.overlaps && fusion.depth + 1 == root.spatial.size() && shares_between_rows(root)) {
    sharing.strip = blocks_in(sharing.strip, tile_height(root)) * tile_height(root);
  }
  const bool cuts_last_loop = fusion.depth == root.spatial.size();
  if (fusion.overlaps && (!cuts_last_loop || sharing.strip == 1)) {
    sharing.strips_in_task = greater(64 / sharing.strip, 4);
  }
  return sharing;
}

/// Leaves `job` with the loops that it has within one strip.
constexpr void narrow_to_strip(Job& job, const Member& member, std::int64_t strip) {
  for (int i = job.spatial.size() - 1; i >= 0; --i) {
    Loop& loop = job.spatial[i];
    if (loop.var == member.follows.back() && strip > 1) {
      loop.is_static = loop.is_static && loop.size % strip == 0 && !member.overlaps;
      loop.size = lesser(loop.size, strip);
    } else if (member.follows.contains(loop.var)) {
      job.spatial.erase(i);
    }
  }
  job.is_outermost = false;
}

}  // namespace weft::detail::automatic
