package sched

import "container/heap"

// bucketQueue is a priority queue with a ring for each priority. Unlike a plain heap
// it takes constant time when priorities are equal, as most are, and gives both
// the oldest and the newest of the most urgent items.
type bucketQueue[T any] struct {
	size int
	// levels is a heap. Only if it holds one level may that be empty.
	levels levelHeap[T]
	// byPriority holds the levels while there are several.
	byPriority map[int]*level[T]
	spare      []*level[T]
}

type level[T any] struct {
	ring[T]
	priority int
	_        [cacheLine - 48]byte // levels of different workers are allocated side by side
}

// top returns the most urgent items of a ladder that is not empty.
func (l *bucketQueue[T]) top() *level[T] { return l.levels[0] }

func (l *bucketQueue[T]) push(priority int, item T) {
	l.levelFor(priority).push(item)
	l.size++
}

func (l *bucketQueue[T]) levelFor(priority int) *level[T] {
	if len(l.levels) == 0 {
		l.levels = append(l.levels, new(level[T]))
	}
	top := l.top()
	if l.size == 0 || top.priority == priority {
		top.priority = priority
		return top
	}
	if len(l.levels) == 1 {
		if l.byPriority == nil {
			l.byPriority = map[int]*level[T]{}
		}
		l.byPriority[top.priority] = top
	}
	r := l.byPriority[priority]
	if r == nil {
		if last := len(l.spare) - 1; last >= 0 {
			r, l.spare = l.spare[last], l.spare[:last]
		} else {
			r = new(level[T])
		}
		r.priority, l.byPriority[priority] = priority, r
		heap.Push(&l.levels, r)
	}
	return r
}

// remove takes out the i-th oldest of the most urgent items.
func (l *bucketQueue[T]) remove(i int) T {
	top := l.top()
	item := top.remove(i)
	if l.size--; top.size == 0 && l.size > 0 {
		heap.Pop(&l.levels)
		delete(l.byPriority, top.priority)
		l.spare = append(l.spare, top)
		if len(l.levels) == 1 {
			delete(l.byPriority, l.top().priority)
		}
	}
	return item
}

type levelHeap[T any] []*level[T]

func (h levelHeap[T]) Len() int           { return len(h) }
func (h levelHeap[T]) Less(i, j int) bool { return h[i].priority > h[j].priority }
func (h levelHeap[T]) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *levelHeap[T]) Push(r any)        { *h = append(*h, r.(*level[T])) }

func (h *levelHeap[T]) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
