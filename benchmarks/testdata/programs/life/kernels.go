package life

import "github.com/tandemrt/tandem/array"

//tandem:kernel
func evolve(i, j int, next, board array.Grid[uint8]) {
	rows, cols := board.Rows(), board.Cols()
	neighbours := 0
	for di := -1; di <= 1; di++ {
		for dj := -1; dj <= 1; dj++ {
			if di != 0 || dj != 0 {
				neighbours += int(board.At((i+di+rows)%rows, (j+dj+cols)%cols))
			}
		}
	}
	if neighbours == 3 || neighbours == 2 && board.At(i, j) == 1 {
		next.Set(i, j, 1)
	} else {
		next.Set(i, j, 0)
	}
}
