// What the host tells sort.comp, as in params.inc.

// A line is cut into runs of `span` elements, of which a pass keeps the first k in order. A line's runs lie side by
// side, as vectors: a key in x and y, and an index in z.
STRUCT(SortParams) {
  Matrix x;
  Matrix y;
  Grid grid;        // A row for each line.
  Divisor chunks;   // The lanes that make one run, in a merge.
  int columns;      // Of a line.
  int k;
  int span;         // Of the runs that are made.
  int merges;       // Whether they are made from pairs of runs, rather than from x.
  int from_pitch;   // These two go from one line's runs to the next's.
  int to_pitch;
  int descending;
  int unused;
};
CONSTANT(kSortChunk, 8)  // The items that a lane merges.
