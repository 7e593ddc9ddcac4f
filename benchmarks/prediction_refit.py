"""A predictive probability beside refitting every completed trial: python -m benchmarks.prediction_refit"""

from tests.prediction.survival import Survival

if __name__ == "__main__":
    case = Survival()
    print("Predicted:", case.predicted().round(3))
    print("Refitted: ", case.refitted(2000).round(3))
