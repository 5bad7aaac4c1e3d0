import unittest

from pool import parallel_map


class ParallelMap(unittest.TestCase):
    def test_few_items(self):
        self.assertEqual(list(parallel_map(abs, [-1, -2], 1)), [1, 2])

    def test_many_items(self):
        self.assertEqual(list(parallel_map(str, range(100), 3)), [str(n) for n in range(100)])

    def test_error(self):
        with self.assertRaises(ZeroDivisionError):
            list(parallel_map(lambda n: 1 / n, [1, 0], 2))
