//! The functions that are compiled: a counted loop over random statements on mutable variables and memory.

pub const VARIABLES: usize = 8;
pub const CELLS: usize = 64;

#[derive(Clone, Copy)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Xor,
}

/// Numbers are those of variables, unless they are called otherwise.
pub enum Statement {
    /// `to = left operator right`
    Compute { to: usize, operator: Operator, left: usize, right: usize },
    /// `to = to ^ (from >> amount)`
    Mix { to: usize, from: usize, amount: i64 },
    /// `to += cells[cell]`
    Load { to: usize, cell: usize },
    /// `cells[cell] = from`
    Store { from: usize, cell: usize },
    /// `if counter & mask == 0 { body }`
    If { mask: i64, body: Vec<Statement> },
}

/// The variables start as the number of rounds, and the result is the first.
pub struct Program(pub Vec<Statement>);

struct Random(u64);

impl Random {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(0x5851_f42d_4c95_7f2d).wrapping_add(1);
        (self.0 >> 33) as usize % limit
    }

    /// A statement, and the instructions that it takes.
    fn statement(&mut self, may_branch: bool) -> (Statement, usize) {
        let [to, left, right] = [(); 3].map(|()| self.below(VARIABLES));
        let operator = [Operator::Add, Operator::Subtract, Operator::Multiply, Operator::Xor][self.below(4)];
        match self.below(if may_branch { 8 } else { 7 }) {
            0..3 => (Statement::Compute { to, operator, left, right }, 1),
            3 => (Statement::Mix { to, from: left, amount: 1 + self.below(40) as i64 }, 2),
            4 | 5 => (Statement::Load { to, cell: self.below(CELLS) }, 3),
            6 => (Statement::Store { from: left, cell: self.below(CELLS) }, 2),
            _ => {
                let (body, sizes): (Vec<_>, Vec<_>) = (0..3).map(|_| self.statement(false)).unzip();
                (Statement::If { mask: 1 << self.below(3), body }, 4 + sizes.iter().sum::<usize>())
            }
        }
    }
}

impl Program {
    /// A program of about `size` instructions, five of which make the loop.
    pub fn random(size: usize, seed: u64) -> Self {
        let (mut random, mut statements, mut instructions) = (Random(size as u64 + (seed << 32)), Vec::new(), 5);
        while instructions < size {
            let (statement, more) = random.statement(size - instructions > 10);
            statements.push(statement);
            instructions += more;
        }
        Self(statements)
    }
}
