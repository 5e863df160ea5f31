interface ErrorConstructor {
  /** V8 only. */
  stackTraceLimit?: number;
}
